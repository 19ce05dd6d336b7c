"""Route choice, demand and loads."""
