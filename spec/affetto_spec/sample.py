"""These recordings are for probes, checks and benchmarks. `emoq_tts` made them."""

from pathlib import Path

SPOKEN_WORD = Path(__file__).parent / "samples/word.opus"
SPOKEN_SENTENCE = Path(__file__).parent / "samples/sentence.opus"
