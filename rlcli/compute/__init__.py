"""Where batches of seeds run: threads, processes or a cluster."""
