"""All that imports Streamlit: widgets, the URL and the shared caches."""

import gc

from streamlit import delta_generator

from tubeulator.cores import keep_blas_to_one_thread

# At the usual 700, collecting takes a sixth of the time that the first page spends on importing pandas and torch.
gc.set_threshold(30_000)
keep_blas_to_one_thread()
# Or the first element inspects every loaded module, only to learn whether to advise `streamlit run`.
delta_generator._use_warning_has_been_displayed = True
