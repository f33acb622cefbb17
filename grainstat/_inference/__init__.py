"""Statistics read from a ladder. Nothing here fits a model."""
