"""Money and measures."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import either, follows, precedes, starts_noun
from affetto_frontend.text.english.numeric.numbers import NUMBER, fraction, quantity

# The unit, and its hundredth; a slash gives a plural that does not just add an s.
CURRENCIES = {
    "$": ("dollar", "cent"),
    "US$": ("U-S dollar", "cent"),
    "A$": ("Australian dollar", "cent"),
    "C$": ("Canadian dollar", "cent"),
    "€": ("euro", "cent"),
    "£": ("pound", "penny/pence"),
    "¥": ("yen/yen", None),
    "₩": ("won/won", None),
    "₹": ("rupee", "paisa/paise"),
}
CURRENCIES |= {"USD": CURRENCIES["US$"], "EUR": CURRENCIES["€"], "GBP": CURRENCIES["£"]}
SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion", "t": "trillion"}
SCALES |= {"mn": "million", "tn": "trillion"}
PERIODS = {
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "hr": "hour",
    "day": "day",
    "d": "day",
    "wk": "week",
    "mo": "month",
    "yr": "year",
    **{word: word for word in ("hour", "week", "month", "year", "night", "person", "user", "seat")},
}
_PREFIXES = {"n": "nano", "μ": "micro", "m": "milli", "c": "centi", "k": "kilo", "": ""}
_PREFIXES |= {"M": "mega", "G": "giga", "T": "tera", "h": "hecto"}
_PREFIXED = {
    "meter": ("m", "nμmck"),
    "gram": ("g", "μmk"),
    "liter": ("L", "m"),
    "byte": ("B", "kMGT"),
    "hertz/hertz": ("Hz", "kMG"),
    "watt": ("W", "mkMG"),
    "watt hour": ("Wh", "kMG"),
    "volt": ("V", "mk"),
    "pascal": ("Pa", "hkM"),
    "joule": ("J", "kM"),
    "bit per second/bits per second": ("bps", "kMG"),
}
UNITS = {
    prefix + symbol: "/".join(_PREFIXES[prefix] + form for form in name.split("/"))
    for name, (symbol, prefixes) in _PREFIXED.items()
    for prefix in ("", *prefixes)
    if prefix + symbol not in ("B", "J")
}
UNITS |= {"ml": UNITS["mL"], "KB": UNITS["kB"], "mbps": UNITS["Mbps"], "cc": "C-C/C-C"}
UNITS |= {
    **{short: PERIODS[short] for short in ("sec", "min", "h", "hr", "wk", "mo", "yr")},
    "secs": "second",
    "mins": "minute",
    "hrs": "hour",
    "ms": "millisecond",
    "dB": "decibel",
    "lb": "pound",
    "lbs": "pound",
    "oz": "ounce",
    "ft": "foot/feet",
    "yd": "yard",
    "mi": "mile",
    "tsp": "teaspoon",
    "tbsp": "tablespoon",
    "kcal": "kilocalorie",
    "px": "pixel",
    **{
        f"{prefix}iB": f"{name}byte"
        for prefix, name in zip("KMGT", ("kibi", "mebi", "gibi", "tebi"), strict=True)
    },
    **{f"{prefix}b": f"{_PREFIXES[prefix]}bit" for prefix in "MG"},
    **{
        name: f"{'-'.join(name.upper())}/{'-'.join(name.upper())}"
        for name in ("psi", "rpm", "dpi", "ppm", "mpg", "bpm")
    },
    "Tbsp": "tablespoon",
    "tbs": "tablespoon",
    "Tbs": "tablespoon",
    "tsps": "teaspoon",
    "tbsps": "tablespoon",
    "fl oz": "fluid ounce",
    "fl. oz": "fluid ounce",
    "pt": "point",
    "pts": "point",
    "qt": "quart",
    "gal": "gallon",
    "sq ft": "square foot/square feet",
    "sq. ft": "square foot/square feet",
    "sq m": "square meter",
    "sq mi": "square mile",
    "sq km": "square kilometer",
    "ns": "nanosecond",
    "μs": "microsecond",
    "mA": "milliamp",
    "mcg": "microgram",
    "cal": "calorie",
    "l": "liter",
    "dL": "deciliter",
    "MP": "megapixel",
    "hp": "horsepower/horsepower",
    "Nm": "newton meter",
    "atm": "atmosphere",
    "yds": "yard",
    "yrs": "year",
    "wks": "week",
    "ha": "hectare",
    "pp": "percentage point",
    "fps": "frame per second/frames per second",
    "kph": "kilometer per hour/kilometers per hour",
    "mmHg": "millimeter of mercury/millimeters of mercury",
    "¢": "cent",
    "mph": "mile per hour/miles per hour",
    "mAh": "milliamp hour",
    "%": "percent/percent",
    "°": "degree",
    "°C": "degree Celsius/degrees Celsius",
    "°F": "degree Fahrenheit/degrees Fahrenheit",
}
POWERS = {"²": "square ", "2": "square ", "³": "cubic ", "3": "cubic ", None: ""}


def _named(name: str, one: bool) -> str:
    singular, _, many = name.partition("/")
    return singular if one else many or f"{singular}s"


def _per(short: str | None) -> str:
    return f" per {_named(PERIODS.get(short) or UNITS[short], True)}" if short else ""


def _describes_a_noun(match: re.Match[str], articles: str) -> bool:
    """The unit is singular in "a $5 bill", and in both places of "a 5V 2A adapter"."""
    article = rf"\b(?i:{articles}) (?:(?:new|single|large|small|big|extra|\d\S*) )?"
    return not match["per"] and follows(match, article) and starts_noun(match)


def _money(match: re.Match[str]) -> str:
    (unit, hundredth), amount = CURRENCIES[match["sign"]], match["amount"]
    whole, _, decimals = amount.partition(".")
    adjective = _describes_a_noun(match, "an?|the|this|that|its|his|her|their|our|your|my|\\w+'s")
    if scale := (match["scale"] or "").lower():
        said = f"{quantity(amount)} {SCALES.get(scale, scale)} {_named(unit, adjective)}"
    elif decimals and not (hundredth and len(decimals.rstrip("0")) <= 2):
        said = f"{quantity(amount)} {_named(unit, False)}"
    else:
        cents = decimals.ljust(2, "0")[:2].lstrip("0")
        parts = [(whole or "0", unit)] if whole.strip("0") or not cents else []
        parts += [(cents, hundredth)] if cents and hundredth else []
        said = " ".join(f"{quantity(n)} {_named(name, adjective or n == '1')}" for n, name in parts)
    return said + _per(match["per"])


def _measure(match: re.Match[str]) -> str | None:
    amount, unit = match["amount"], match["unit"]
    if unit == "m" and precedes(match, rf" (?:{COUNTED})\b"):
        return f"{quantity(amount)} million"
    if unit == "m" and follows(match, r"\dh ?"):
        unit = "min"
    if unit == "s" and re.fullmatch(r"\d*0", amount) and _is_decade(match):
        return None
    if unit == "A" and not (
        follows(match, r"\dV,? ") or precedes(match, _ELECTRICAL) or "." in amount
    ):
        return None
    if (
        unit == "in"
        and match["gap"] == " "
        and not precedes(match, r"\.? (?:x|by|wide|long|tall)\b|\. [a-z]")
    ):
        return None
    one = amount == "1" or match["gap"] == "-" or _describes_a_noun(match, r"an?|one|\d by")
    one = one or precedes(match, _MEASURED)
    name = _named(_ALL_UNITS[unit], one)
    return f"{quantity(amount)} {POWERS[match['power']]}{name}{_per(match['per'])}"


def _is_decade(match: re.Match[str]) -> bool:
    owner = (
        r"(?:'|\b(?i:the|his|her|their|my|your|our|early|mid|late|low|high|upper)[ -]|\ds,? "
        r"(?:and |or |to )?)"
    )
    return not match["gap"] and (len(match["amount"]) == 4 or follows(match, owner))


def _part_of_a_unit(match: re.Match[str]) -> str | None:
    whole, top, bottom, unit = match.groups()
    if not 0 < int(top) < int(bottom):
        return None
    name = UNITS.get(unit, unit.removesuffix("es" if unit == "inches" else "s"))
    name = "inch/inches" if name == "inch" else name
    if whole or precedes(match, "-") or "-" in match[0] or follows(match, r"\b(?i:an?) "):
        part = fraction(whole, top, bottom)
        return f"{part.removeprefix('one ')} {_named(name, not whole or '-' in match[0])}"
    article = "an" if re.match("[aeiou]|hour", name) else "a"
    part = "half" if (top, bottom) == ("1", "2") else f"{fraction(None, top, bottom)} of"
    part = re.sub("^one e", "an e", part).replace("one ", "a ")
    weighed = re.match("cup|teaspoon|tablespoon|pound|ounce|pint", name) and starts_noun(match)
    return f"{part} {article} {_named(name, True)}{' of' * bool(weighed)}"


def _inches(match: re.Match[str]) -> str | None:
    if match[2] == '"' and match.string.count('"', 0, match.start()) % 2:
        return None  # The mark closes a quotation.
    return f"{quantity(match[1])} {'inch' if match[1] == '1' or starts_noun(match) else 'inches'}"


COUNTED = (
    "people|users|viewers|views|customers|subscribers|followers|copies|jobs|homes|barrels"
    "|tonnes|tons|units|votes|shares|dollars|pounds|euros|passengers|visitors|downloads"
)
_MEASURED = (
    r" (?:(?:can|jar|bag|bottle|tin|pack|package|box|block|carton|charger|battery|bulb|drive|disk"
    r"|plan|cable|race|sprint|final|display|screen|file|limit|timeout|delay)s?|charging)\b"
)
"""A measure before one of these describes it, as in "two 14 oz cans"."""
_ELECTRICAL = r" (?:adapter|charger|fuse|breaker|circuit|supply|current|output|max)"
_ALL_UNITS = UNITS | {"s": "second", "A": "amp", "in": "inch/inches"}
SIGN, UNIT = either(CURRENCIES), either(UNITS)
_SCALE = r"(?: ?(?P<scale>(?i:thousand|[mb]illion|trillion|bn|tn|mn|[kmbt]))\b(?!-))?"
_PER = rf"(?: ?/ ?(?P<per>{either(PERIODS | UNITS)})\b)?"
_AMOUNT = rf"(?<!\d)(?P<amount>{NUMBER})"
RULES: list[tuple[str, Rewrite]] = [
    # In "$5 to 10 million" the sign belongs at the end.
    (rf"({SIGN})({NUMBER}) +to +({NUMBER})(?![\d%])", r"\2 to \1\3"),
    (rf"(?<![A-Za-z])(?P<sign>{SIGN}) ?{_AMOUNT}{_SCALE}{_PER}", _money),
    (r"(?<![\d.,])(\d{1,9}),(\d\d)(?= ?€)", r"\1.\2"),
    (rf"{_AMOUNT}{_SCALE} ?(?P<sign>{SIGN})(?!\w){_PER}", _money),
    (r"(?:(?<=\d)º ?|(?<=\d) ?° ?|(?<=\d\d\d)(?<!\d{4}) ?|(?<=\d\d\.\d) ?)([CF])\b", r"°\1"),
    (r"(?<=\d degrees )[CF]\b", lambda match: "Celsius" if match[0] == "C" else "Fahrenheit"),
    (
        r"(?<![\d.])(\d) ?(?:['\u2032]|ft\.?) ?(1[01]|\d)(?:\"|''|\u2033| ?in\b\.?|(?![\w.]))",
        lambda match: f"{quantity(match[1])} foot {quantity(match[2])}",
    ),
    (r"(?<![\w.])(\d{1,3}(?:\.\d)?)([\"\u2033])", _inches),
    (r"(?<=\d)\u2032", "feet"),
    (
        rf"(?<![\d./,])(?:(\d{{1,4}}) {{1,2}})?(\d\d?)/(\d\d?)[ -]?"
        rf"({UNIT}|(?:cup|teaspoon|tablespoon|pound|ounce|mile|hour|pint)s?|inch(?:es)?)(?![\w'%])",
        _part_of_a_unit,
    ),
    (
        rf"(?<![A-Za-z/]){_AMOUNT}(?P<gap>[ -]?)(?P<unit>{either(_ALL_UNITS)})"
        rf"(?P<power>(?<=[mt])[²³23])?{_PER}(?![\w'])",
        _measure,
    ),
    (
        rf"(?<=(?:illion|ousand) )({UNIT})(?![\w'/-])",
        lambda match: _named(UNITS[match[1]], False),
    ),
    (rf"(?<=\d)/({UNIT})\b", lambda match: _per(match[1])[1:]),
    (r"\b401\(?k\)?", "four oh one K"),
    (
        rf"(?<![\w-])(?![458]K\b){_AMOUNT}(?P<scale>[kKM]|bn|B(?= (?:{COUNTED}|param)))(?![\w-])",
        lambda match: f"{quantity(match['amount'])} {SCALES[match['scale'].lower()]}",
    ),
]
