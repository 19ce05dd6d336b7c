"""Numbers, names and users' text, on their way to a reader."""
