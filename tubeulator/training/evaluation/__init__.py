"""Measuring a model against the exact router, and comparing two."""
