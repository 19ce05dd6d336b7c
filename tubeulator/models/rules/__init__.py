"""The masks: which tokens a decoder may choose next, and what they mean on the map. Plain numpy."""
