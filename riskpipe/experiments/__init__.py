"""Callers of the method on outcomes or cohorts of their own."""
