"""The order of waiting work and the room for it. Pure: no I/O and no clock."""
