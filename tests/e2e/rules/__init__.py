"""Rules for each table, in jobs and in `copy`."""
