import random
import tracemalloc

import pytest
from piper import espeakbridge
from piper.phonemize_espeak import ESPEAK_DATA_DIR

from affetto_client import InvalidArgumentError
from affetto_frontend.text import espeak
from affetto_frontend.text.document import Phrase, Spoken
from affetto_frontend.text.phonemizer import Phonemizer
from affetto_frontend.text.symbols import Alphabet
from affetto_spec.shared.noise import BLOCK, Purpose, noise
from affetto_training.corpus.phonemes import ID, phoneme_ids

LIMIT = 128
SYMBOL = {number: symbol for symbol, number in ID.items()}


@pytest.fixture(scope="module")
def phonemizer():
    return Phonemizer(Alphabet("en-us", phoneme_ids(ID.values()), LIMIT))


def read(phonemizer, text):
    segments = phonemizer.segments(text)
    assert all(len(segment.ids) <= LIMIT for segment in segments)
    return "".join(SYMBOL[token] for segment in segments for token in segment.ids)


def test_clauses_are_pipers_whatever_was_read_before():
    text = "Well, naïve \u03b1; see: it is! Is it? Yes. So"
    first = espeak.clauses(text, "en-us")
    espeakbridge.initialize(str(ESPEAK_DATA_DIR))
    espeakbridge.set_voice("en-us")
    assert first == espeakbridge.get_phonemes(text)
    assert [mark for _, mark, _ in first] == [*",;:!?.", ""]
    assert espeak.clauses(text, "de") != first
    espeak.clauses("привет 你好 한국어 नमस्ते", "en-us")
    assert espeak.clauses(text, "en-us") == first


def test_reading_keeps_no_memory():
    espeak.clauses("Hello.", "en-us")
    tracemalloc.start()
    for number in range(1000):
        espeak.clauses(f"Order {number}, as asked.", "en-us")
    kept_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept_bytes < 20_000


@pytest.mark.parametrize(
    ("text", "sound", "count"),
    [
        ("word " * 900, "w", 900),
        ("word, " * 900, "w", 900),
        ("1000005 " * 100, "f", 100),
        ("5" * 200, "f", 200),
        ("shoo" * 100, "u", 90),
    ],
    ids=["no punctuation", "commas", "numbers", "one long number", "one long word"],
)
def test_nothing_is_dropped_from_long_runs(phonemizer, text, sound, count):
    assert read(phonemizer, text).count(sound) >= count


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeffOne caf\u00e9.\r\n\r\nTwo more.\r\n",
        "One\u00a0cafe\u0301.\n\nTwo\u200b more.",
        "  One\tcaf\u00e9.\n\nTwo\x00more.",
    ],
)
def test_text_as_typed_reads_as_clean_text(phonemizer, typed):
    assert read(phonemizer, typed) == read(phonemizer, "One caf\u00e9.\n\nTwo more.")


def test_sentences_are_segments_with_pauses_between(phonemizer):
    first, second = phonemizer.segments("Wait, please. Thank you!")
    assert first.pause_s > 0
    assert second.pause_s == 0


def test_tokens_find_their_words_through_joins_and_expansions(phonemizer):
    text = "Out of the 25 - she chose fish. Goodbye"
    spoken = [Spoken(word, number) for number, word in enumerate(text.split())]
    segments = phonemizer.read([Phrase(spoken)], locate=True)
    words = {}
    for segment in segments:
        for token, word in zip(segment.ids, segment.words, strict=True):
            words[word.word] = words.get(word.word, "") + SYMBOL[token]
    assert "w" in words[3]
    assert "v" in words[3]
    assert "z" in words[6]
    assert "f" in words[7]
    assert "b" in words[8]


def test_arbitrary_text_is_read_or_refused(phonemizer):
    generator, spoken = random.Random(0), 0
    alphabet = [chr(point) for point in (*range(0x250), *range(0x2000, 0x2070), 0x1F600, 0xFDFA)]
    for _ in range(200):
        text = "".join(generator.choices(alphabet, k=generator.randrange(1, 40)))
        try:
            spoken += bool(read(phonemizer, text))
        except InvalidArgumentError:
            continue
    assert spoken > 150


def test_noise_depends_on_position_and_key_alone():
    whole = noise(1, 0, Purpose.WAVE, -100, 2 * BLOCK)
    assert (noise(1, 0, Purpose.WAVE, BLOCK - 5, BLOCK + 5) == whole[BLOCK + 95 :][:10]).all()
    assert whole.std() == pytest.approx(1, abs=0.02)
    others = [(2, 0, Purpose.WAVE), (1, 1, Purpose.WAVE), (1, 0, Purpose.PRIOR)]
    assert all((noise(*key, -100, 0) != whole[:100]).all() for key in others)
