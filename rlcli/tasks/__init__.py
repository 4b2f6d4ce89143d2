"""From settings to the task: the problem, its limit, its starts and its objective."""
