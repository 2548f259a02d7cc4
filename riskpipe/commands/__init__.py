"""What users call: each command is planned, computed and saved."""
