"""What a seed is measured by, and against."""
