"""Abbreviations are read in full."""

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.addresses import STREETS
from affetto_frontend.text.english.context import either, follows

# fmt: off
TITLES = {
    "Dr": "Doctor", "Mr": "Mister", "Mrs": "Missus", "Ms": "Miz", "Prof": "Professor",
    "St": "Saint", "Mt": "Mount", "Gen": "General", "Sen": "Senator", "Gov": "Governor",
    "Capt": "Captain", "Lt": "Lieutenant", "Sgt": "Sergeant", "Rev": "Reverend",
    "Rep": "Representative", "Ft": "Fort", "Col": "Colonel", "Maj": "Major", "Adm": "Admiral",
    "Fr": "Father", "Hon": "Honorable", "Pres": "President", "Det": "Detective",
    "Supt": "Superintendent", "Cpl": "Corporal",
}
AFTER_NAMES = {
    "Inc": "Incorporated", "Ltd": "Limited", "Corp": "Corporation", "Jr": "Junior", "Sr": "Senior",
    "Bros": "Brothers", "Univ": "University", "Utd": "United",
}
ANYWHERE = {
    "e.g": "for example", "i.e": "that is", "ctrl": "control", "approx": "approximately",
    "dept": "department", "etc": "et cetera", "govt": "government", "incl": "including",
    "excl": "excluding", "misc": "miscellaneous", "avg": "average", "cf": "compare",
    "w/o": "without", "b/c": "because", "and/or": "and or", "c/o": "care of", "n/a": "N-A",
    "asap": "A-S-A-P", "btw": "by the way", "pls": "please", "plz": "please", "thx": "thanks",
    "idk": "I don't know", "imo": "in my opinion", "tbh": "to be honest", "fyi": "F-Y-I",
    "omg": "oh my god", "lmk": "let me know", "brb": "be right back", "tmrw": "tomorrow",
    "appt": "appointment", "acct": "account", "qty": "quantity", "pkg": "package",
    "tbsp": "tablespoon", "tsp": "teaspoon", "cmd": "command", "mins": "minutes",
    "tl;dr": "T-L-D-R", "rsvp": "R-S-V-P",
}
NUMBERED = {
    "no": "number", "nos": "numbers", "apt": "apartment", "fig": "figure", "vol": "volume",
    "p": "page", "pp": "pages", "pg": "page", "ext": "extension", "ch": "chapter", "sec": "section",
    "art": "article", "eq": "equation", "ver": "version", "ref": "reference", "rm": "room",
    "ste": "suite", "tel": "telephone", "ep": "episode", "op": "opus", "c": "circa", "ca": "circa",
}
# fmt: on

BEFORE_NUMBERS: list[tuple[str, Rewrite]] = [
    (
        rf"(?i)(?<![\w.'])({either(NUMBERED)})\. ?(?=#?\d)",
        lambda match: NUMBERED[match[1].lower()] + " ",
    ),
    (r"\b(Apt|Ste|Fig|Vol|[Ee]xt) (?=#?\d)", lambda match: NUMBERED[match[1].lower()] + " "),
]
RULES: list[tuple[str, Rewrite]] = [
    (
        rf"(?<=[a-z] )({either(STREETS)})\b\.?+(?! [A-Z])",
        lambda match: None if follows(match, r"\bthe ") else STREETS[match[1]],
    ),
    (r"(?<=[a-z] )(Ave|Rd|Blvd|Ln|Hwy|Pkwy)\b\.?", lambda match: STREETS[match[1]]),
    (
        rf"\b({either(TITLES)})\b(?:\.|(?<!Gen)(?<!Rep)(?<!Col))(?= [A-Z\U000f0000-\U000ffffd])",
        lambda match: TITLES[match[1]],
    ),
    (r"\b(DR|MR|MRS)\.(?= [A-Z])", lambda match: TITLES[match[1].title()]),
    (rf"\b({either(AFTER_NAMES)})\b\.?", lambda match: AFTER_NAMES[match[1]]),
    (r"\bCo\.", "Company"),
    (
        rf"(?i)(?<![\w/-])({either(ANYWHERE)})(?![\w/-])\.?",
        lambda match: ANYWHERE[match[1].lower()],
    ),
    (r"(?<=\w )v\.?(?= [A-Z])", "versus"),
    (r"\b(?:[Vv]s|VS(?! Code))\b\.?", "versus"),
    (r"\b(?:hrs|yrs?)\b", lambda m: {"hrs": "hours", "yr": "year", "yrs": "years"}[m[0]]),
    (r"\bw/(?= )", "with"),
]
