"""A saved run in the forms that other programs read."""
