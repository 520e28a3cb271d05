"""A preview shows a person the words and phonemes that a text becomes."""

from collections.abc import Iterator, Mapping, Sequence

from affetto_client.text.splitter import Splitter
from affetto_client.text.structure import nothing_to_say
from affetto_frontend.text.languages.casting import Cast
from affetto_frontend.text.lexicon import Lexicon
from affetto_frontend.text.phonemizer import Phonemizer
from affetto_frontend.text.reader import Script
from affetto_frontend.text.symbols import Alphabet
from affetto_spec.limits import MAX_TEXT_CHARACTERS


def preview(
    text: str,
    espeak_voice: str,
    phoneme_ids: Mapping[str, Sequence[int]],
    lexicon: Lexicon,
    cast: Cast | None = None,
    language: str | None = None,
    all_symbols: bool = False,
) -> Iterator[dict[str, str]]:
    """Yield each sentence. A text that is too long for one request is read in parts.

    Symbols that the voice lacks are left out, unless `all_symbols` is set.
    """
    alphabet = Alphabet(espeak_voice, phoneme_ids)
    language = language if cast else alphabet.language
    splitter = Splitter(language, detecting=language is None)
    phonemizer, long, spoke = Phonemizer(alphabet), len(text) > MAX_TEXT_CHARACTERS, False
    parts = [part.text for part in (*splitter.push(text), *splitter.flush())] if long else [text]
    splitter.close()
    for part in parts:
        script = Script(part, language, [lexicon], cast=cast)
        language = script.role.language
        for phrase in script.phrases:
            symbols = phonemizer.phonemes(phrase)
            phonemes = "".join(s for s in symbols if all_symbols or s in phoneme_ids)
            if spoke_now := bool(phonemes.strip()):
                yield {"words": " ".join(word.text for word in phrase.spoken), "phonemes": phonemes}
            spoke |= spoke_now
    if not spoke:
        raise nothing_to_say(text)
