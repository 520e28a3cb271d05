"""Scoring the audio that a server returns."""
