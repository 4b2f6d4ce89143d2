"""What `report` writes: figures, their numbers, and one page. All of it from saved data."""
