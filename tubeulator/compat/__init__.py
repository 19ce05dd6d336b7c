"""What exists only for programs written against earlier releases."""
