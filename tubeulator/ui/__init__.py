"""All that imports Streamlit: widgets, the URL and the shared caches."""

import gc

# At the usual 700, collecting takes a sixth of the time that the first page spends on importing pandas and torch.
gc.set_threshold(30_000)
