"""A problem as arrays, its names, and paths through it."""
