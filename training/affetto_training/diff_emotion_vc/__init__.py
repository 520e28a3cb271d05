"""Training DiffEmotionVC."""
