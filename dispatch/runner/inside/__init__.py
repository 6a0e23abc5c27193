"""Programs that run inside the sandbox, as `python -I -S FILE`. They import the standard library only."""
