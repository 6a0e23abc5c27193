"""What writers say to a Task's agent, what it has heard of that, and its answers."""
