"""The data and the training step that EmoQ-TTS and DiEmo-TTS share."""
