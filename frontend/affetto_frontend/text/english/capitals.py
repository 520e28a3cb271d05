"""A word in capitals may be an initialism, an acronym, or an ordinary word that is shouted."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.numeric.numbers import letters

SHORT_WORDS = frozenset(
    """an as at be by do go he hi if in is me my no of oh on or so to up we
    act add age ago aid aim air all and any are arm art ask ate bad bag ban bar bed beg bet bid big
    bit box boy bug bus but buy bye can cap car cat cop cry cup cut dad day did die dig dog dry due
    eat egg end eye fan far fat fee few fit fix fly for fox fun gap gas get god got gun guy had has
    hat her hey him his hit hot how ice ill its job joy key kid law lay leg let lie log lot low mad
    man map max may men met mix mom mum net new nor not now odd off oil old one our out own pay pen
    pet put ran raw red rid run sad saw say sea see set sex she sin sir sit six sky son sun tax tea
    ten the tie tip too top toy try two use van war was way web wet why win won wow yay yes yet you
    ram rom pin sim gif lan wan dos zip cad mac fab nas""".split()  # noqa: SIM905
)
WORDS_WHEN_SHOUTED = frozenset({"am", "it", "us", "who", "led", "sat", "era", "doe", "ah", "ha"})
SPELLED = frozenset(
    """ASAP UCLA USDA NCAA IEEE OECD ADHD ACLU NAACP IAEA USAF UTI AARP IMDB ISBN USSR UEFI OLTP
    ESPN ACCC ASOS UCSD UCSF NYPD LAPD EMEA ETA HDMI UUID RSVP USPS IOU ICYMI TLDR IIRC
    """.split()  # noqa: SIM905
)
SAID = {
    "JPEG": "jay peg",
    "JPG": "jay peg",
    "MPEG": "em peg",
    "JSON": "jason",
    "NVIDIA": "Nvidia",
    "OLED": "oh led",
    "FTSE": "footsie",
    "IEEE": "I triple E",
    "AAA": "triple A-",
    "OK": "okay",
    "ASCII": "askey",
    "NASDAQ": "Nasdaq",
    "SCSI": "scuzzy",
    "IMAP": "I map",
    "HIIT": "hit",
}
_ONSET = (
    "(?:[bcfgp][lr]|[dt]r|[dst]w|s[cklmnpt]|s[cpt]r|spl|squ|sch|[cpstw]h|[cpst]hr|kn|wr|qu"
    "|[^aeiou])?"
)
_CODA = (
    "(?:[lrw]?(?:[cst]h|[^aeiou])|[lrn]?(?:ck|tch|dg)|n[cdgkt]|ngth|nch|m[bp]|s[kpst]|[cfpx]t|ght?"
    "|ff|ll|zz|mn|gn)?"
)
_SAYABLE = re.compile(f"{_ONSET}[aeiouy]{{1,3}}(?:[^aeiouy]{{1,3}}[aeiouy]{{1,3}})*{_CODA}s?")
_CAPITALS = re.compile(r"(?<![\w'-])[A-Z]+(?:'[A-Z]+)?(?![\w'])")


def _is_word(word: str) -> bool:
    if len(word) < 4:
        return word.lower() in SHORT_WORDS
    sayable = _SAYABLE.fullmatch(word.lower()) or (
        len(word) > 5 and re.search("[AEIOU].*[AEIOU]", word)
    )
    return word not in SPELLED and bool(sayable)


def _is_shouted(match: re.Match[str]) -> bool:
    """Tell whether it stands in a run of capitals, of which another is an ordinary word."""
    around = (
        match.string[max(match.start() - 30, 0) : match.start()],
        match.string[match.end() : match.end() + 30],
    )
    run = re.split("[a-z]", around[0])[-1] + " " + re.split("[a-z]", around[1])[0]
    return any(
        _is_word(word) or "'" in word or word in ("I", "AM") for word in _CAPITALS.findall(run)
    )


def _capitals(match: re.Match[str]) -> str:
    word, ending = match[1], (match[2] or "").lower()
    plain = word.lower()
    if word in SAID:
        return SAID[word] + ending
    doubtful = plain in WORDS_WHEN_SHOUTED or (
        len(word) == 3 and re.fullmatch("[^aeiou][aeiouy][^aeiou]", plain)
    )
    contraction = ending.startswith("'") and (
        ending != "'s" or (match[2] == "'S" and bool(doubtful))
    )
    if _is_word(word) or contraction or (doubtful and _is_shouted(match)):
        return plain + ending
    return letters(word) + "'s" * bool(ending)


RULES: list[tuple[str, Rewrite]] = [
    (
        r"\b(?:[A-Z]\.){2,6}|\b(?:[A-Z]\.){1,5}[A-Z]\b|\bPh\.?D\b\.?",
        lambda m: letters(m[0].replace(".", "")),
    ),
    (
        r"\b([A-Z]{1,2})([&/])([A-Z]{1,2})\b",
        lambda m: f"{letters(m[1])}{' and' * (m[2] == '&')} {letters(m[3])}",
    ),
    (r"(?<=\b[A-Z])\.(?= ?[A-Z])", ""),
    (r"\b([A-Z]{2,30})(s|'(?i:s|t|re|ll|ve|d))?(?![\w'])", _capitals),
    (r"\bI'(?:M|LL|VE|D)\b", lambda match: match[0].capitalize()),
]
