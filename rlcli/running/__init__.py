"""The life of a run folder, and what goes into a comparison or a sweep."""
