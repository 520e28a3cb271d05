"""Training DiEmo-TTS."""
