"""Measuring models: the split, the metrics, the disruption tests, and comparing two."""
