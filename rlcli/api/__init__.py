"""The Python API: a file for each verb."""
