"""A file per decoder, and the parts that they share."""
