"""Whether questions rise and statements fall, and whether a reference's strength carries over."""

from collections.abc import Callable, Sequence
from itertools import count, islice
from statistics import fmean

import numpy as np

from affetto_client import Audio
from affetto_frontend.audio.pitch import track_pitch
from affetto_training.corpus.layouts import Recording
from affetto_training.evaluation import prosody
from affetto_training.evaluation.judges import at_16k

QUESTIONS = (
    "Is the kitchen still open?",
    "Did you remember to lock the gate?",
    "Can we meet a little later on Friday?",
    "Would you like a receipt?",
    "Has the plumber called back yet?",
    "Are these seats taken?",
    "Do you want me to cancel the order?",
    "Will it fit in the back of the van?",
    "Was that your brother on the phone?",
    "Should I bring an umbrella tomorrow?",
    "You walked all the way home?",
    "Ready?",
    "Is this the way to the harbour?",
    "Have you finished with the newspaper?",
    "Could I borrow your charger for a minute?",
    "Does the bus stop near the hospital?",
    "Are you coming to dinner on Sunday?",
    "Did anyone feed the cat this morning?",
    "May I leave my bag here?",
    "Were the shops closed when you got there?",
    "Is there any milk left?",
    "Shall we wait for the others?",
    "She really said that?",
    "Hungry?",
)
ENDING_FRAMES = 6
GRADED = ("happy", "angry")


def ending_semitones(clip: Audio) -> float:
    """Return the pitch of the last tenth of a second of voice, over the clip's median."""
    f0_hz, voiced = track_pitch(at_16k(clip))
    heard = f0_hz[voiced] if voiced.any() else f0_hz
    return float(12 * np.log2(np.median(heard[-ENDING_FRAMES:]) / np.median(heard)))


def endings(questions: Sequence[Audio], statements: Sequence[Audio]) -> dict[str, float]:
    return {
        "questions_rising_percent": 100 * fmean(ending_semitones(x) > 0 for x in questions),
        "statements_falling_percent": 100 * fmean(ending_semitones(x) < 0 for x in statements),
    }


def nuance(
    speak: Callable[[int, bytes], Audio], recordings: Sequence[Recording], takes: int
) -> dict[str, float]:
    """`speak(n, reference)` says the nth sentence. Each pair is one actor's, in one emotion."""
    graded = {(r.speaker, r.emotion, r.intensity): r for r in recordings if r.emotion in GRADED}
    pairs = [
        (graded[speaker, emotion, "low"], strong)
        for (speaker, emotion, intensity), strong in graded.items()
        if intensity == "high" and (speaker, emotion, "low") in graded
    ]
    rises, numbers = [], count()
    for pair in pairs:
        own = list(islice(numbers, takes))
        mild, strong = ([speak(n, r.path.read_bytes()) for n in own] for r in pair)
        rises.append(prosody.against(strong, mild).pitch_semitones)
    if not rises:
        return {}
    return {
        "pairs": len(rises),
        "a_semitone_higher_percent": 100 * fmean(rise >= 1 for rise in rises),
        "median_semitones": float(np.median(rises)),
    }
