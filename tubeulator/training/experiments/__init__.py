"""The declared experiments, their runner and their verdicts."""
