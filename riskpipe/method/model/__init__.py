"""From variables to the terms of a fitted regression."""
