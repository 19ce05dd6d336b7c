"""All that imports Streamlit: widgets, the URL and the shared caches."""
