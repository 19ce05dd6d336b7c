"""Exact routing: pricing, the fastest route and reference routes. Never imports torch."""
