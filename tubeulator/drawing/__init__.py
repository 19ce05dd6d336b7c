"""Diagrams, maps, charts, SVG and the player."""
