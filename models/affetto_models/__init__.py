"""The networks, their typed configs and the bundled checkpoints."""
