"""Kokoro-82M as the teacher of new voices. It runs in training and comparisons alone."""
