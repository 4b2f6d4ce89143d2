"""From what users write to a checked, frozen Config."""
