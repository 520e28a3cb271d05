"""EmoQ-TTS: emotion intensity quantisation for fine-grained control (ICASSP 2022)."""
