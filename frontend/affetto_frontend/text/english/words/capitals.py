"""A word in capitals may be an initialism, an acronym, or an ordinary word that is shouted."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import after, before, concerns, follows, precedes, table
from affetto_frontend.text.english.numeric.numbers import letters
from affetto_frontend.text.english.words import dictionary

SHORT_WORDS = frozenset(
    """an as at be by do go he hi if in is me my no of oh on or so to up we
    act add age ago aid aim air all and any are arm art ask ate bad bag ban bar bed beg bet bid big
    bit box boy bug bus but buy bye can cap car cat cop cry cup cut dad day did die dig dog dry due
    eat egg end eye fan far fat fee few fit fix fly for fox fun gap gas get god got gun guy had has
    hat her hey him his hit hot how ice ill its job joy key kid law lay leg let lie log lot low mad
    man map max may men met mix mom mum net new nor not now odd off oil old one our out own pay pen
    pet put ran raw red rid run sad saw say sea see set sex she sin sir sit six sky son sun tax tea
    ten the tie tip too top toy try two use van war was way web wet why win won wow yay yes yet you
    ram rom pin sim gif lan wan dos zip cad mac fab nas vat sip hub
    ear hip jaw rib toe ugh yep nah tab tag via""".split()  # noqa: SIM905
)
WORDS_WHEN_SHOUTED = frozenset({"am", "it", "us", "who", "led", "sat", "era", "doe", "ah", "ha"})
SPELLED = frozenset(
    """ASAP UCLA USDA NCAA IEEE OECD ADHD ACLU NAACP IAEA USAF UTI AARP IMDB ISBN USSR UEFI OLTP
    ESPN ACCC ASOS UCSD UCSF NYPD LAPD EMEA ETA HDMI UUID RSVP USPS IOU ICYMI TLDR IIRC NYSE NYHA
    FDIC AAPL EEOC OSCE SIPC OCBC FOMC USAA NAIA WNBA ACEI COPD SSRI ICAO ETSI IUCN EWCA UKSC
    ECHR USCIS OIDC EUIPO USPTO IPCC IIHF UNHCR AASB IFRS NCUA AICPA
    """.split()  # noqa: SIM905
)
SAID = table("""
    JPEG|JPG=jay peg, MPEG=em peg, JSON=jason, NVIDIA=Nvidia, OLED=oh led, FTSE=footsie, OK=okay
    IEEE=I triple E, AAA=triple A-, ASCII=askey, NASDAQ=Nasdaq, SCSI=scuzzy, IMAP=I map, HIIT=hit
    NCAA=N-C double A-, NAACP=N double A- C-P, NSAID=en sed, HIPAA=hippa, IBAN=eye ban, DAX=dax
    SaaS=sass, PaaS=pass, CRISPR=crisper, FAFSA=fafsa, NOAA=Noah, UEFA=you ay fa, FIFA=feefa
    MRSA=M-R-S-A, CPAP=C pap, BiPAP=by pap, HVAC=H vac, FICO=fyco, REIT=reet, SOFR=sofer
    HELOC=he lock, ESTA=esta, ANOVA=anova, LiDAR|LIDAR=lie dar, MiG=mig, GmbH=G-M-B-H, VIX=vix
    LaTeX=lay tech, PostgreSQL=Postgres Q-L, macOS=mac O-S, WiFi=Wi-Fi, PhDs=P-H-D's
    SCOTUS=scoh tus
""")
_ONSET = (
    "(?:[bcfgp][lr]|[dt]r|[dst]w|s[cklmnpt]|s[cpt]r|spl|squ|sch|[cpstw]h|[cpst]hr|kn|wr|qu"
    "|[^aeiou])?"
)
_CODA = (
    "(?:[lrw]?(?:[cst]h|[^aeiou])|[lrn]?(?:ck|tch|dg)|n[cdgkt]|ngth|nch|m[bp]|s[kpst]|[cfpx]t|ght?"
    "|ff|ll|zz|mn|gn)?"
)
_SAYABLE = re.compile(f"{_ONSET}[aeiouy]{{1,3}}(?:[^aeiouy]{{1,3}}[aeiouy]{{1,3}})*{_CODA}s?")
_DETERMINER = r"\b(?i:the|an?|our|your|their|in|from|of|and) |\d "
_AFTER_A_PRONOUN = r"[.,!?\"]| (?:down|up|out|off|back|away|now|is|was|to|did|said|are|alone)\b"
_CAPITALS = re.compile(r"(?<![\w'-])[A-Z]+(?:'[A-Z]+)?(?![\w'])")


def _is_word(word: str) -> bool:
    if len(word) < 4:
        return word.lower() in SHORT_WORDS
    if word in SPELLED or dictionary.is_spelled(word):
        return False
    sayable = _SAYABLE.fullmatch(word.lower()) or (
        len(word) > 5 and re.search("[AEIOU].*[AEIOU]", word)
    )
    return bool(sayable) or (dictionary.has(word) and not re.match("[^AEIOUY]{3}", word))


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


def _is_stressed(match: re.Match[str]) -> bool:
    """Tell the pronoun in "Put IT down, NOW" from the department."""
    if match[0] not in ("IT", "AM", "US", "WHO") or follows(match, _DETERMINER):
        return False
    others = _CAPITALS.findall(f"{before(match)} {after(match)}")
    shouted = any(len(word) > 1 and dictionary.has(word) and _is_word(word) for word in others)
    return (match[0] == "AM" and follows(match, r"\bI ")) or (
        shouted and precedes(match, _AFTER_A_PRONOUN)
    )


def _is_a_code(match: re.Match[str]) -> bool:
    """An airport's code may spell a word, as in "Seattle (SEA)" and "JFK to MAD"."""
    code = r"(?:[A-Z]{3}|[A-Z]-[A-Z]-[A-Z])"
    if follows(match, r"[A-Z][a-z]+ \(") and precedes(match, r"\)"):
        return match[0] not in ("PIN", "RAM", "SIM", "VAT", "LAN", "CAD")
    routed = follows(match, rf"\b{code} (?:to|via) ") or precedes(match, rf" to {code}\b")
    return routed or (match[0] == "OR" and follows(match, r"\bthe "))


def _route(match: re.Match[str]) -> str | None:
    travels = concerns(match, r"fl(?:y|ies|ying|ew|ights?)|routes?|fares?|trip|leg|nonstop|book\w*")
    return f"{letters(match[1])} to {letters(match[2])}" if travels else None


def _mixed_case(match: re.Match[str]) -> str | None:
    """Parts that are not words are spelt, as in NaCl, mRNA and HbA. Names are left alone."""
    word = match[0]
    if word in SAID:
        return SAID[word]
    if re.fullmatch("[A-Z]{2,}s", word) or (dictionary.has(word) and len(word) > 3):
        return None
    parts = re.findall("[A-Z]?[a-z]+|[A-Z]", word)
    wordy = any(len(part) > 3 or (len(part) == 3 and dictionary.has(part)) for part in parts)
    if wordy and len(parts[0]) == 1 and len(parts) == 2:
        return f"{letters(parts[0])} {parts[1]}" if word[0].isupper() else None  # As in AFib.
    return None if wordy else letters(word)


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
    doubtful = doubtful or (len(word) == 3 and dictionary.has(word))
    if len(word) < 4 and (_is_a_code(match) or (word == "US" and follows(match, "(?i:the) "))):
        return letters(word) + "'s" * bool(ending)
    if _is_word(word) or contraction or (doubtful and _is_shouted(match)) or _is_stressed(match):
        return plain + ending
    return letters(word) + "'s" * bool(ending)


RULES: list[tuple[str, Rewrite]] = [
    (r"\b([A-Z]{3})[-\u2013]([A-Z]{3})\b", _route),
    (r"(?<=[A-Z]{2} )A(?= [A-Z]{2})", lambda match: "a" if _is_shouted(match) else None),
    (
        r"\b(?:[A-Z]\.){2,6}|\b(?:[A-Z]\.){1,5}[A-Z]\b|\bPh\.?D\b\.?",
        lambda m: letters(m[0].replace(".", "")),
    ),
    (
        r"\b([A-Z]{1,2})([&/])([A-Z]{1,2})\b(?![/-])",
        lambda m: f"{letters(m[1])}{' and' * (m[2] == '&')} {letters(m[3])}",
    ),
    (r"(?<=\b[A-Z])\.(?= ?[A-Z])", " "),
    (r"\b(?=[A-Za-z]*(?:[a-z][A-Z]|[A-Z]{2}[a-z]))[A-Za-z]{2,12}\b", _mixed_case),
    (r"\b([A-Z]{2,30})(s|'(?i:s|t|re|ll|ve|d))?(?![\w'])", _capitals),
    (r"\bI'(?:M|LL|VE|D)\b", lambda match: match[0].capitalize()),
]
