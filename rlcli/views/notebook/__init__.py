"""Results in a notebook: the report's tables and figures, data frames, and progress."""
