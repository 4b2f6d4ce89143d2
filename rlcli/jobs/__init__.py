"""From a task and an algorithm to a job, which trains and scores a batch of seeds."""
