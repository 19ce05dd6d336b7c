"""Checkpoints on disk: their manifests, and finding and loading them."""
