"""Policies and Q-tables that users give, laid onto a problem."""
