"""The only ways out of a sandbox to the network."""
