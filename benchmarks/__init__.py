"""`make bench`: each fast path beside its plain form, measured in the same run."""
