"""Figures, words and the report page."""
