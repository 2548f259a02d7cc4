"""Results on disk: their declared tables, their folder, and what may be shown."""
