"""Whether the hardest things to say are still heard: a word on its own, and fast speech."""

from collections.abc import Callable, Sequence
from typing import Any

from affetto_client import Audio
from affetto_training.evaluation.judges import Judges

Say = Callable[[int, str, float], Audio]
"""From a number, which picks the voice and the seed, a text and a speed, to audio."""

_WORDS = {
    "test": "Done. Run! Skip. Yes. Stop! Next. Hello. Thanks. Sorry. Help! Go! Back. Start. Open. "
    "Close. Save. Send. Play. Left. Down. Good. Fine. Sure. Never. Maybe. Please. Again. Cancel. "
    "Welcome. Goodbye. Listen. Look! Come. Sit. Jump! Push. Drink. Water. Morning. Today. Correct. "
    "Wrong. Finish. Enter. Print. Search. Careful! Quick!",
    "dev": "Catch! Drop. Move! Turn. Stay. Keep. Speak. Smile. Sleep. Walk. Join. Leave. Call. "
    "Check. Black. Green. Hot. Cold. Slow. Fast. Later. Always. Dinner. Coffee. Delete. Repeat. "
    "Perfect! Enough! Hurry! Fire! Home. Lunch. Music. Paper. Thirsty. Strange. Nice. Bad. Lift. "
    "Swim. Stand. Think. Watch! Follow. Begin. Exit. Empty. Safe.",
}
WORDS = {split: words.split() for split, words in _WORDS.items()}
"""None of them sounds just like another common word."""
FAST = 2.0


def clarity(say: Say, sentences: Sequence[str], split: str, judges: Judges) -> dict[str, Any]:
    """Whisper hears each word on its own. With few sentences, there are no more words than them."""
    words = WORDS[split][: len(sentences)]
    heard = judges.transcribe([say(n, word, 1.0) for n, word in enumerate(words)])
    missed = {
        word: text.strip()
        for word, text in zip(words, heard, strict=True)
        if judges.normalise(word).split() != judges.normalise(text).split()
    }
    fast = [say(n, text, FAST) for n, text in enumerate(sentences)]
    return {
        "single_words_heard_percent": 100 * (1 - len(missed) / len(words)),
        "single_words_missed": missed,
        "wer_at_speed_2_percent": judges.wer_percent(sentences, fast),
    }
