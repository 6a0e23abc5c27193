"""Measurements against the targets. Each module has `async def measure() -> list[Figure]`."""
