"""A file for each command: read the options, call one function, hand the result to a view.

Commands import what they need when they run, so that each starts as fast as it can.
"""
