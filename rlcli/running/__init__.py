"""From settings to jobs, and from jobs to run folders."""
