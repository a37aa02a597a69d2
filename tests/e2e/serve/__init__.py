"""rowferry serve."""
