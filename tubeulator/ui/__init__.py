"""Builders, widgets and cached loaders behind the Streamlit pages."""
