"""Turning what a caller wrote into phonemes. `reader` is the way in."""
