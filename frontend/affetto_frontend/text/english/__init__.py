"""Expanding English written forms into words."""
