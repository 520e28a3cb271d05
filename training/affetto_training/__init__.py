"""Training recipes, and evaluation of what a server returns."""
