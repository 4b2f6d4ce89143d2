"""Gymnasium's classic control problems, from their equations, to be compiled into the loop."""
