"""Logs of transitions, and what can be learned from them alone."""
