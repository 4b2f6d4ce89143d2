"""The one rollout loop, and the parts that agents are built from."""
