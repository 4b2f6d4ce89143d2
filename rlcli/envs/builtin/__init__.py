"""The built-in problems. Each is a function: its parameters are its options.

"Sutton and Barto" is their "Reinforcement Learning: An Introduction", second edition.
"""
