"""Maps, as pydeck layers on a Canvas."""
