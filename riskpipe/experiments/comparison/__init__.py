"""Selection methods side by side on the user's data."""
