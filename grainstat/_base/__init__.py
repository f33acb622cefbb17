"""Errors, labels, alignment and type aliases."""
