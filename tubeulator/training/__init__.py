"""Profiles, data, the training loop, evaluation, checkpoints and experiments."""
