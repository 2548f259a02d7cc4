"""The method: a `Dataset` in, findings out."""
