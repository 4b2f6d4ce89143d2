"""The Python API: one file for each thing that rlcli does, and the machinery that they share."""
