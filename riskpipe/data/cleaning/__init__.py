"""From a `Table` to clean columns and the people to analyse."""
