"""Tables in, pydeck or plotly out."""
