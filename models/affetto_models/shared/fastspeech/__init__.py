"""The FastSpeech 2 backbone that EmoQ-TTS and DiEmo-TTS both build on."""
