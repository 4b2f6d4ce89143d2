"""The built-in problems. Each is a function: its parameters are its options."""
