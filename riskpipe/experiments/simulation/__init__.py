"""Selection methods on cohorts with known truth."""
