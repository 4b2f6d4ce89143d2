"""Run folders, as plain data."""
