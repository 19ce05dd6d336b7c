"""A trace or an evaluation in, tables out."""
