"""What the outcome is, and how people were sampled."""
