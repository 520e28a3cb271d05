"""Training EmoQ-TTS."""
