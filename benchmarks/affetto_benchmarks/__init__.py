"""Load generation, and comparisons with peers."""
