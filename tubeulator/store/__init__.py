"""Checkpoints on disk: their settings and manifests, and finding and loading them."""
