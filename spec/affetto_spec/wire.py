"""The tensors of the public models."""

STREAM_SUFFIX = "_stream"
VOICES_MODEL, CATALOGUE = "voices", "CATALOGUE"
AUDIO, SAMPLE_RATE = "AUDIO", "SAMPLE_RATE"

SPEECH_INPUTS = {
    "TEXT": "BYTES",
    "VOICE": "BYTES",
    "EMOTION": "BYTES",
    "REFERENCE": "BYTES",
    "INTENSITY": "FP32",
    "SPEED": "FP32",
    "SEED": "INT64",
}
"""All but TEXT are optional. Each has shape [1], but INTENSITY may have a value for each word."""
