"""Run folders, as plain data. No other package knows which files they hold."""
