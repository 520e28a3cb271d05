"""Training DualVC."""
