"""Profiles, the optimisers and the loop."""
