"""Whether the findings hold up: on other people, and under other choices."""
