"""Users' Python files: loading, copying and checking them."""
