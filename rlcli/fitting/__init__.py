"""From a log and its settings to fitted policies, their values and their folder."""
