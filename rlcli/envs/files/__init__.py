"""Problems that users write as files: maps and models."""
