"""Every way of stating a problem, turned into a model or a live environment."""
