"""The posts' experiments and our own: declared, run, stored and judged."""
