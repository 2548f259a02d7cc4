"""What can be claimed."""
