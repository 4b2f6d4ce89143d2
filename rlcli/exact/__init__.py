"""Exact answers from a model: optimal values, and the scores of any policy."""
