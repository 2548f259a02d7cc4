"""What looks most promising."""
