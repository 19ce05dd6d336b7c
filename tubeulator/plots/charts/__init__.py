"""Charts, as plotly figures."""
