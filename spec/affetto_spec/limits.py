"""What a request may ask for. The stages' shape ranges are sized to hold all of it."""

MAX_TEXT_CHARACTERS = 10_000
# Ordinary text has about 1.1 phonemes a character, but digits have up to 10.
MAX_TEXT_PHONEMES = 15_000
MIN_SPEED, MAX_SPEED = 0.5, 2.0
MIN_REFERENCE_S, MAX_REFERENCE_S = 0.5, 120.0
MAX_REFERENCE_BYTES = 50_000_000

# A sentence is cut into segments that fit the largest bucket, and padded to the next one.
TOKEN_BUCKETS = (*range(32, 257, 32), 288, 320, 384, 448, 512)
MAX_TOKENS = TOKEN_BUCKETS[-1]
MAX_FRAMES_PER_TOKEN = 128

# Frames of audio for each call to a vocoder. The last window of a segment takes the smallest
# size that holds it.
WINDOW_BUCKETS = tuple(range(16, 193, 16))
MAX_BATCH = 8


def bucket(size: int, buckets: tuple[int, ...]) -> int:
    return next(candidate for candidate in buckets if candidate >= size)
