"""Metrics, and the scores of cells."""
