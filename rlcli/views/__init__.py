"""Showing results: in the terminal, as figures and as a page. Nothing here computes a result."""
