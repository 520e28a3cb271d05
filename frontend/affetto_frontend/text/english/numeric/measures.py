"""A number with a unit."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import (
    PLURAL,
    concerns,
    either,
    follows,
    precedes,
    starts_noun,
)
from affetto_frontend.text.english.numeric import money, units
from affetto_frontend.text.english.numeric.numbers import (
    NUMBER,
    fraction,
    ordinal,
    paired,
    quantity,
)

_TERM = (
    r"[A-Za-z\u03bc\u03a9\u00c5\u00b0%\u2030\u00a2]{1,12}+"
    r"(?:\^-?[1-4]|[\u00b2\u00b3]|[23](?!\d|\.\d)|-[123](?![\w.]))?"
)
UNIT = (
    rf"(?:{either(units.PHRASES)}|{_TERM})"
    rf"(?:[\u00b7\u22c5]{_TERM}|/\({_TERM}[ \u00b7\u22c5*]{_TERM}\)|/(?:sq ft|{_TERM})"
    rf"| {_TERM}(?<=\^-\d)){{0,4}}"
)
_UNIT_AHEAD = re.compile(rf"[ -]?({UNIT})(?![\w'])")
_MEASURED = (
    r" (?:(?:can|jar|bag|bottle|tin|pack|package|box|block|carton|charger|battery|bulb|drive|disk"
    r"|plan|cable|race|sprint|final|display|screen|file|limit|timeout|delay|tablet|capsule|dose"
    r"|vial|relay|resistor|capacitor|layover|walk)s?|charging)\b"
)
"""A measure before one of these describes it, as in "two 14 oz cans"."""
_COUNTED = (
    "people|users|viewers|views|customers|subscribers|followers|copies|jobs|homes|barrels|fans"
    "|tonnes|tons|units|votes|shares|dollars|pounds|euros|passengers|visitors|downloads|members"
    "|patients|cases|doses|residents|accounts|parameters|param|tokens|years|households|workers"
)
_TIMED = (
    r"\b(?:in|for|after|every|by|of|within|took|takes|than|waits?|lasts?|to|is|was|minutes?|\d+m) "
)
_GEOLOGY = r"dat(?:e[sd]?|ing)|fossils?|rocks?|formed|erupt\w+|diverged|circa|ages?|strata"
_PLACED = r"\b(?i:seat|gate|apartment|unit|flat|suite|room|row|terminal|exit|route|highway)s? "
"""After one of these, a number and a letter are a name, as in Route 9W."""
_SAID_NUMBER = r"(?:ty|teen|one|two|three|four|five|six|seven|eight|nine|ten|seconds) ?"
_TOPICS = {
    "A": r"\d ?[Vv]|volts?|adapter|charger|fuse|breaker|circuit|supply|current|draws?|output",
    "K": r"temperature|cool\w*|heat\w*|boil\w*|melt\w*|freez\w*|superconduct\w*|atm|kelvin|zero|at",
    "M": r"solution|molar\w*|concentration|buffer|acid|HCl|NaOH|NaCl|dissolve\w*|titrat\w+",
    "T": r"magnet\w*|field|MRI|scanner",
    "N": r"forces?|thrust|loads?|tension|weighs?|exerts?|pull\w*|push\w*|friction",
    "J": r"energy|work|heat|releases?|shock\w*|absorbs?|joules?",
    "U": r"insulin|heparin|dose|inject\w*|give",
    "AU": r"sun|orbits?|distance|planet|star",
    "MP": r"cameras?|sensors?|photos?|lens",
    "Gy": r"dose|radi\w+|fractions",
    "bar": r"pressures?|tyres?|tires?|psi|gas|pump|boiler|compress\w+|at",
    "st": r"weigh\w*|\d+ ?lbs?|lost",
}
"""A doubtful symbol is a unit where one of its topics is near."""


def has_unit(match: re.Match[str]) -> bool:
    """Tell whether a unit comes straight after the match."""
    ahead = _UNIT_AHEAD.match(match.string, match.end())
    return bool(ahead and ahead[1] not in units.DOUBTFUL and units.compound(ahead[1]))


def _is_meant(match: re.Match[str], symbol: str) -> bool:
    amount, apart = match["amount"], match["gap"] == " "
    if symbol in _TOPICS:
        close = (symbol == "K" and not apart) or (
            symbol == "st" and amount.endswith("1") and not apart
        )
        decimal = "." in amount and (symbol == "A" or (apart and symbol in "KJN"))
        decimal = decimal or (symbol == "M" and apart and precedes(match, r" [A-Z][a-z]?[A-Z\d]"))
        return (
            not close
            and (decimal or concerns(match, _TOPICS[symbol]))
            and not precedes(match, r"\.? [A-Z][a-z]+\b(?<!Na)")
        )
    match symbol:
        case "s":
            timed = follows(match, _TIMED) or precedes(
                match, r" (?:timeout|delay|ago|later|behind|ahead|faster|slower)"
            )
            return (apart or "." in amount or timed) and not _is_decade(match)
        case "in":
            wide = r"\.? (?:x|by|wide|long|tall|high|deep|thick|of)\b|\.[ ,;)]|\)| ?[.,]?$"
            return not apart or (
                precedes(match, wide)
                and (
                    precedes(match, r"\.? \w|\)|\.[,;)]")
                    or follows(match, r"(?:by|ft|feet|foot|is|of|measures|or|to) |/")
                )
            )
        case "p":
            return not apart and amount not in ("480", "720", "1080", "1440", "2160")
        case "Y":
            return precedes(match, r" (?:yield|Treasury|note|bond|gilt|bund|swap|rate)")
        case "d" | "y":
            return (not apart or symbol == "d") and not follows(match, r"\(")
        case "t" | "rad" | "Pa" | "Da" | "Ah" | "Cal" | "ps" | "PB":
            return apart
    return False


def _is_decade(match: re.Match[str]) -> bool:
    owner = (
        r"(?:'|\b(?i:the|his|her|their|my|your|our|early|mid|late|low|high|upper)[ -]|\ds,? "
        r"(?:and |or |to )?)"
    )
    return (
        not match["gap"]
        and bool(re.fullmatch(r"[\d,]*0", match["amount"]))
        and (len(match["amount"]) > 3 or follows(match, owner) or precedes(match, " of"))
    )


def _sense(match: re.Match[str], symbol: str) -> str:
    """Return the symbol that has the meaning which this one has here."""
    if symbol == "m" and (follows(match, r"\d ?(?:h|hr) ?") or precedes(match, r" ?\d+s\b| ago")):
        return "min"
    if symbol == "bps" and not concerns(match, r"modem|baud|data|link|serial|bandwidth|speed"):
        return "bp"
    return symbol


def _measure(match: re.Match[str]) -> str | None:
    amount, symbol = match["amount"], _sense(match, match["unit"])
    if symbol == "m" and precedes(match, rf" (?:\w+ )?(?:{_COUNTED})\b") and not match["gap"]:
        return f"{quantity(amount)} million"
    if symbol in ("ka", "Ma", "Ga") and concerns(match, _GEOLOGY):
        scale = {"k": "thousand", "M": "million", "G": "billion"}[symbol[0]]
        return f"{quantity(amount)} {scale} years ago"
    if len(symbol) == 1 and follows(match, r"[A-Za-z]-") and not match["gap"]:
        return None  # This ends a name, as in Ti-6Al-4V.
    if symbol in ("G", "Fr") and precedes(match, r" (?:\w+ )?(?:needle|cannula|catheter|tube)"):
        return f"{quantity(amount)} {'gauge' if symbol == 'G' else 'French'}"
    if symbol in ("Mb", "Gb") and concerns(match, r"DNA|genes?|genome|chromosomes?"):
        return f"{quantity(amount)} {'mega' if symbol == 'Mb' else 'giga'}bases"
    if symbol == "bp" and concerns(
        match, r"DNA|genes?|genome|fragments?|sequence|PCR|amplicon|sites?|CRISPR|primers?"
    ):
        return f"{quantity(amount)} base pairs"
    if symbol == "pt" and precedes(match, r"\.? (?:of )?(?:milk|water|cream|beer|stock|blood)"):
        return f"{quantity(amount)} pint{'s' * (amount != '1')}"
    if len(symbol) == 1 and symbol.isupper() and follows(match, _PLACED):
        return None
    if (symbol in units.DOUBTFUL and not _is_meant(match, symbol)) or not (
        name := units.compound(symbol)
    ):
        return None
    one = symbol == "Y" or amount == "1" or match["gap"] == "-" or precedes(match, _MEASURED)
    listed = follows(match, r"\b(?i:an?|the) [\w ]{1,24}, ") and starts_noun(match)
    one = (
        one
        or (listed and symbol in ("lb", "oz", "ft"))
        or ("/" not in symbol and money.describes_a_noun(match, r"an?|one|the|\d by"))
    )
    return f"{quantity(amount)} {name[not one]}"


def _part_of_a_unit(match: re.Match[str]) -> str | None:
    whole, top, bottom, unit = match.groups()
    named = re.fullmatch(
        r"(cup|teaspoon|tablespoon|pound|ounce|mile|hour|pint|acre|tablet)s?|(in)(?:ch|ches|\.)",
        unit,
    )
    name = units.Name.of(named[1] or "inch/inches") if named else None
    name = name or (None if unit in units.DOUBTFUL else units.compound(unit))
    if not (name and 0 < int(top) < int(bottom) <= 16):
        return None
    if whole or precedes(match, "-") or "-" in match[0] or follows(match, r"\b(?i:an?) "):
        part = fraction(whole, top, bottom)
        many = bool(whole) and "-" not in match[0]
        return f"{part if whole else part.removeprefix('one ')} {name[many]}"
    article = "an" if re.match("[aeiou]|hour", name.one) else "a"
    part = "half" if (top, bottom) == ("1", "2") else f"{fraction(None, top, bottom)} of"
    part = re.sub("^one e", "an e", part).replace("one ", "a ")
    weighed = re.match("cup|teaspoon|tablespoon|pound|ounce|pint", name.one) and starts_noun(match)
    return f"{part} {article} {name.one}{' of' * bool(weighed)}"


def _degrees(match: re.Match[str]) -> str | None:
    warm = (
        r"temp\w*|fever|oven|bake|preheat|heat\w*|cool\w*|highs?|lows?|warm\w*|cold|hot|store\w*"
        r"|boil\w*|melt\w*|freez\w*|outside|roast|minus"
    )
    sure = (
        match[1]
        or concerns(match, warm)
        or follows(match, r"\d\d\.\d|\b(?:at|to) \d{3}|\u00b0[CF] ?[(/] ?\d+")
    )
    return f"\u00b0{match[2] or match[3]}" if sure else None


def _inches(match: re.Match[str]) -> str | None:
    if match[2] == '"' and match.string.count('"', 0, match.start()) % 2:
        return None  # The mark closes a quotation.
    return f"{quantity(match[1])} {'inch' if match[1] == '1' or starts_noun(match) else 'inches'}"


def _feet(match: re.Match[str]) -> str | None:
    if match[1] in ("3", "5") and precedes(match, r"-|[ -](?:end|UTR|to 3)"):
        return f"{quantity(match[1])} prime"
    if match[2] == "'" and re.search(r"(?<!\w)'[A-Za-z]", match.string[: match.start()][-200:]):
        return None  # The mark closes a quotation.
    if concerns(
        match, r"goals?|scored|penalty|header|equali[sz]er|sent off|booked|card|substitut\w+"
    ) or follows(match, r"\(|\dplus |\d\+"):
        nth = follows(match, r"\bthe (?:\d+', |\d+' and )*")
        return f"{ordinal(match[1])} minute" if nth else f"{quantity(match[1])} minutes"
    return f"{quantity(match[1])} {'foot' if match[1] == '1' or starts_noun(match) else 'feet'}"


def _angle(match: re.Match[str]) -> str:
    degrees, minutes, seconds = match.groups()
    return f"{degrees} degrees {minutes.lstrip('0') or 0} minutes" + f" {seconds} seconds" * bool(
        seconds
    )


def _two_measures(match: re.Match[str]) -> str | None:
    """The slash is "per" in 5 mg/5 mL, "or" in 23 kg/50 lb, and a pause in 5 mg/325 mg."""
    first, second = (units.compound(symbol) for symbol in (match[2], match[3]))
    if not (first and second):
        return None
    kinds = (
        "gram|pound|ounce|stone",
        "meter$|inch|foot|mile$|yard",
        "degree",
        "per hour",
        "liter|fluid|gallon",
    )
    alike = any(re.search(kind, first.one) and re.search(kind, second.one) for kind in kinds)
    divides = re.search(r"liter|meter|foot|mile|gram|second|minute|hour|day", second.one)
    if first == second or not (alike or divides):
        return f"{match[1]}, "
    return f"{match[1]} {'or' if alike else 'per'} "


def _per(match: re.Match[str]) -> str | None:
    """A slash after a count, as in "90 words/min" and "3 times/day"."""
    name = units.compound(match[1])
    named = re.fullmatch(
        "second|minute|hour|day|night|week|month|year|person|game|share|dose|mile|lap|well|head"
        "|seat|user|unit|room|item|page|visit",
        match[1],
    )
    counted = follows(match, r"\d\)?\+? ?(?:[A-Za-z]+ )?[A-Za-z/]*|" + _SAID_NUMBER)
    period = named or (follows(match, rf"\d {PLURAL}") and not match[1].endswith("s") and not name)
    if not (
        counted and (period or (name and (match[1] not in units.DOUBTFUL or match[1] in "sd")))
    ):
        return None
    return f" per {name.one if name and not period else match[1]}"


def _unit_alone(match: re.Match[str]) -> str | None:
    """A unit needs no number after "million", after "per", or in "measured in mg/dL"."""
    symbol = match[0]
    first = symbol.partition("/")[0]
    if symbol in units.DOUBTFUL or (first.isupper() and "/" in symbol) or len(first) > 5:
        return None
    sure = follows(match, r"(?:illion|ousand|\bper|\bpower of [a-z ]+|(?:dollars|cents) an?) ")
    compound = (
        "/" in symbol
        and (len(first) > 1 or symbol in ("m/s", "g/L", "g/mol"))
        and first not in units.DOUBTFUL
    )
    if not ((sure or compound) and (name := units.compound(symbol))):
        return None
    return name[not follows(match, r"\b(?:per|an?) ")]


def _scaled(match: re.Match[str]) -> str | None:
    amount, scale = match.groups()
    race = scale in "Kk" and amount in ("4", "5", "8", "10") and not precedes(match, rf" {PLURAL}")
    if race or (scale == "B" and not ("." in amount or precedes(match, rf" (?:{_COUNTED})"))):
        return None
    if follows(match, _PLACED) or (
        (amount, scale) == ("3", "M") and not precedes(match, rf" (?:{_COUNTED})")
    ):
        return None
    return f"{quantity(amount)} {money.SCALES[scale.lower()]}"


_AMOUNT = rf"(?<![\d.])(?P<amount>{NUMBER})"
RULES: list[tuple[str, Rewrite]] = [
    (r"(?<=\d) ?([\u00b0\u00ba]) ?([CF])\b|(?<=\d) ?([CF])\b(?![-.]\w)", _degrees),
    (r"(?<=\d degrees )[CF]\b", lambda match: "Celsius" if match[0] == "C" else "Fahrenheit"),
    (r"(\d+)\u00b0 ?(\d\d?(?:\.\d+)?)['\u2032](?: ?(\d\d?(?:\.\d+)?)[\"\u2033])?", _angle),
    (
        r"(?<![\d.])(\d) ?(?:['\u2032]|ft\.?) ?(1[01]|\d)(?:\"|''|\u2033| ?in\b\.?|(?![\w.]|,\d))",
        lambda match: f"{quantity(match[1])} foot {quantity(match[2])}",
    ),
    (r"(?<![\w.])(\d{1,3}(?:\.\d{1,2})?)([\"\u2033])", _inches),
    (r"(?<![\w.'])(\d{1,3}(?:,\d{3})?)(['\u2032])(?![\w'])", _feet),
    (
        rf"(?<![\d./,])(?:(\d{{1,4}}) {{1,2}})?(\d\d?)/(\d\d?)[ -]?(in\.|{UNIT})(?![\w'%])"
        r"(?:\.(?= [a-z]))?",
        _part_of_a_unit,
    ),
    (rf"(?<![\d.])((?:{NUMBER}) ?({UNIT})) ?/ ?(?=[\d.,]{{1,9}} ?({UNIT})(?!\w))", _two_measures),
    (r"(?<![\w.])(\d{1,2}(?:h|hr|m|min|lb|st))(?=\d{1,2}(?:m|min|s|oz|lb)\b)", r"\1 "),
    (rf"(?<![A-Za-z]){_AMOUNT}(?P<gap>[ -]?)(?P<unit>{UNIT})(?![\w']|-[A-Z])", _measure),
    (r"(?<=\d )(linear|square|cubic) in\b\.?", lambda match: f"{match[1]} inches"),
    (
        r"\b(\d)(?: ?BR|bd)(?:/(\d(?:\.5)?) ?(?:BA|ba))?\b",
        lambda m: f"{m[1]} bedroom" + (f", {m[2]} bath" if m[2] else ""),
    ),
    (r" ?/ ?([A-Za-z\u03bc]{1,6}[\u00b2\u00b3]?)(?!\w)", _per),
    (
        r"\b(40[13]|457|501)\(?([kbc])\)?(?![a-z])",
        lambda match: f"{paired(match[1])} {match[2].upper()}",
    ),
    (rf"(?<![\w-]){_AMOUNT}(?P<scale>[kKMB]|bn|mn|tn|MM)(?![\w]|-[A-Z\d])", _scaled),
]
LATER_RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<![\w/'-])(?:(?<=illion )|(?<=ousand )|(?<=per )|(?<=s a )"
        rf"|(?=[A-Za-z\u03bc]{{1,5}}/)){UNIT}"
        r"(?![\w'/-])",
        _unit_alone,
    ),
]
