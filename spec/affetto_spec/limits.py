"""What a request may ask for. The stages' shape ranges are sized to hold all of it."""

MAX_TEXT_CHARACTERS = 10_000
# Ordinary text has about 1.1 phonemes a character, but digits have up to 10.
MAX_TEXT_PHONEMES = 15_000
MIN_SPEED, MAX_SPEED = 0.25, 4.0
MIN_CONVERSION_SPEED, MAX_CONVERSION_SPEED = 0.5, 2.0
SENTENCE_PAUSE_S, CLAUSE_PAUSE_S = 0.25, 0.08
MIN_VOLUME_DB, MAX_VOLUME_DB = -40.0, 20.0
MIN_SPEECH_S, MAX_REFERENCE_S = 0.5, 120.0
MAX_SOURCE_S = 900.0
MAX_LIVE_BACKLOG_S = 120.0
LIVE_IDLE_S = 10.0
"""A live stream that sends no audio for this long is ended."""
MAX_INPUT_BYTES = {
    "REFERENCE": 50_000_000,
    "SOURCE": 300_000_000,
    "PCM": int(MAX_LIVE_BACKLOG_S * 16_000 * 4),
}
MAX_SMALL_INPUT_BYTES = 100_000
"""This bounds each of the other inputs."""
MAX_UPLOADED_BYTES, MAX_RESPONSE_BYTES = 400_000_000, 500_000_000
"""These bound the inputs, and the unary responses, of all requests in flight together."""
SMALL_FILE_BYTES = 2_000_000
"""A request with less than this does not count against those two."""
UPLOAD_STALL_S, UPLOAD_S = 10.0, 600.0
"""A request that is being sent may pause for the first, and take the second in all."""
MAX_WAITING = 4096
"""A door keeps this many connections and gRPC calls open with no work under way for them."""
MAX_CHANNELS = 32
MAX_READER_PAUSE_S = 60.0
"""A stream whose caller reads nothing for this long is ended."""
MAX_SILENT_PEER_S = 60.0
"""A stream of text on which nothing comes for this long is ended."""
MAX_STEPS = 16
MIN_RATE, MAX_RATE, MAX_OUTPUT_RATE = 4_000, 384_000, 96_000
MAX_PCM_PEAK = 4.0
"""Resampling can overshoot full scale a little; integers sent as floats overshoot it a lot."""

# A sentence is cut into segments that fit the largest bucket, and padded to the next one.
TOKEN_BUCKETS = (*range(32, 257, 32), 288, 320, 384, 448, 512)
MAX_TOKENS = TOKEN_BUCKETS[-1]
MAX_FRAMES_PER_TOKEN = 128

# Frames of audio for each call to a vocoder. The largest holds most sentences whole, and a
# segment's last window takes the smallest size that holds it.
WINDOW_BUCKETS = tuple(range(16, 513, 16))
COMMON_WINDOWS = (32, 128, 192, 256, 384, 512)
BLS_THREADS = (32, 128)
"""A Python instance has this many threads to call other models, and starts them all at once."""
MAX_BATCH = 8
MAX_REQUESTS = 4096
"""This is the most that a public model can be set to serve at once."""


def first_stop(size: int, total: int) -> int:
    """Return where a segment's first window ends. A short rest would cost more in context."""
    return total if total < min(2 * size, WINDOW_BUCKETS[-1]) else min(size, WINDOW_BUCKETS[-1])


def bucket(size: int, buckets: tuple[int, ...]) -> int:
    return next(candidate for candidate in buckets if candidate >= size)
