"""Routes as users see them."""
