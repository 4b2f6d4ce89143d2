"""From each seed's numbers to conclusions."""
