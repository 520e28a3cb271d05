"""Stage directions, such as `[sighs]`, `*rolls her eyes*` and `[pause:1.5s]`, are not words."""

import re

from affetto_client.text.structure import MANNER
from affetto_spec.emotions import EMOTION_WORDS

Element = tuple[str, dict[str, str]]

BEAT_S, MAX_PAUSE_S = 0.3, 10.0
"""No voice can sigh or laugh, so it is silent for a beat."""
PAUSES_S = {"short": 0.3, "brief": 0.3, "long": 1.2, "dramatic": 1.2, None: 0.6}
MANNERS = {
    "whisper": "whisper|whispers|whispering|whispered",
    "soft": "softly|quietly|murmurs|mutters|mumbles",
    "loud": "shouts|shouting|yells|yelling|screams|screaming|loudly",
    "slow": "slowly|drawn out",
    "fast": "quickly|rushed|hurriedly",
    "plain": "sarcastic|sarcastically|curious|mischievously|warmly|nervously|thoughtful"
    "|thoughtfully|hesitantly|playfully|dramatically|firmly|deadpan|sings|singing",
}
_SOUNDS = (
    "laugh|chuckl|giggl|sigh|gasp|groan|moan|cough|sniff|sniffl|sneez|snort|sob|yawn|gulp|grunt"
    "|growl|scoff|exhal|inhal|breath|cackl|snicker|whimper|hiccup|humm?|whistl|wheez|clapp?|sobb"
)
_GESTURES = (
    "smiles|smirks|grins|nods|shrugs|winks|blinks|blushes|frowns|waves|bows|beams|pouts|winces"
    "|hugs|cries|weeps|facepalms|shudders|shivers|trembles|hesitates|pauses|ponders|stammers|stares"
    "|glares|glances|gazes|squints|scowls|grimaces|fidgets|leans|tilts|gestures|sips|purrs|thinks"
    r"|\w+s (?:(?:his|her|their|my|your|an?|one) )?(?:eyes|head|throat|eyebrows?|shoulders|arms"
    r"|hands?|glasses|lips?|chin|fingers|knuckles|hair|tail)|takes a (?:deep |long )?(?:breath|sip)"
    "|(?:looks|sits|stands|steps|walks|turns) (?:at|up|down|away|around|back|closer|over)"
)
_NOISES = "laughter|applause|music|silence|crosstalk|static|beat|crying|smiling|clear throat"
_ADJECTIVE = r"(?:(?:deep|heavy|soft|nervous|big|long|light|evil|quiet|starts|[a-z]+ly) )?"
_REST = r"(?:,? [a-z']+){0,7}"
_ACTION = re.compile(rf"{_ADJECTIVE}(?:(?:{_SOUNDS})e?s|{_GESTURES}){_REST}")
_SOUND = re.compile(rf"{_ADJECTIVE}(?:{_SOUNDS})(?:e?s?|ing)(?: [a-z]+ly)?")
_NOISE = re.compile(rf"(?:[a-z]+ )?(?:{_NOISES})(?: [a-z]+(?:ing|s))?")
_PAUSE = re.compile(
    r"(?:(short|brief|long|dramatic) )?(?:pause|break(?=.*\d))"
    r"(?:(?:[:= ] ?| for )(\d{1,5}(?:\.\d{1,3})?) ?(ms|s|secs?|seconds?)?)?"
)
_CLOSERS = {"[": "]", "*": "*", "(": ")", "<": ">"}
CUE = re.compile(r"([\[*(<])([A-Za-z][\w ,'.:=-]{1,60})([\]*)>])(?![\w*(])")
_APART = re.compile(r"(?:\A|[\n.!?\u2026\]*>\"\u201c\u201d:]) *\Z")
_INSIDE = re.compile(r"(?:\b(?:he|she|it|who|that|an?|the|his|her|and|to|[a-z]+ly)|[A-Z]\w*) \Z")


def performed(cue: re.Match[str]) -> Element | None:
    """Return the element that performs a match of `CUE`, unless its words are to be read."""
    opener, inner, closer = cue.groups()
    before, after = cue.string[max(cue.start() - 20, 0) : cue.start()], cue.string[cue.end() :][:2]
    if closer != _CLOSERS[opener] or re.search(r"[\w*]\Z", before):
        return None
    apart, words = bool(_APART.search(before)), inner.lower().removesuffix(".")
    if opener in "*(":
        # Stars and round brackets also hold a sentence's own words: *Waves* hit the shore.
        subject = inner[0].isupper() and re.match(r" [a-z]|,", after)
        title = inner[1:] != inner[1:].lower() and " " in inner
        if (
            subject
            or title
            or (not apart and (_INSIDE.search(before) or after[:1] in tuple(".,?!")))
        ):
            return None
    if pause := _PAUSE.fullmatch(words):
        length, amount, unit = pause.groups()
        if not (amount or apart or opener == "["):
            return None
        seconds = float(amount or PAUSES_S[length])
        return _break(seconds / 1000 if unit == "ms" or (not unit and seconds > 60) else seconds)
    if apart and (opener == "[" or words.endswith(("s", "ing"))):
        for manner, names in MANNERS.items():
            if re.fullmatch(rf"(?:{names})(?: [a-z]+ly)?", words):
                return MANNER, {"name": manner}
    if apart and opener == "[" and words in EMOTION_WORDS:
        return MANNER, {"name": EMOTION_WORDS[words]}
    noise = apart and opener in "[(" and _NOISE.fullmatch(words)
    action = _ACTION.fullmatch(words) and (apart or opener == "[" or len(words.split()) < 4)
    sound = _SOUND.fullmatch(words) and (apart or opener in "[<")
    return _break(BEAT_S) if noise or action or sound else None


def _break(seconds: float) -> Element:
    return "break", {"time": f"{min(seconds, MAX_PAUSE_S):.3f}s"}
