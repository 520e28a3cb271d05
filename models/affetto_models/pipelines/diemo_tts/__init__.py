"""DiEmo-TTS: emotion disentangled by self-distillation (Interspeech 2025)."""
