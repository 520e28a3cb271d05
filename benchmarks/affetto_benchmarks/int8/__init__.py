"""The requests that calibrate the int8 graphs, and what those graphs cost in sound."""
