"""Money and measures."""

import re
from collections.abc import Iterable

from affetto_server.reading.numbers import NUMBER, quantity
from affetto_server.reading.tracked import Rewrite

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
PERIODS = {
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "hr": "hour",
    "day": "day",
    "wk": "week",
    "mo": "month",
    "yr": "year",
    **{word: word for word in ("hour", "week", "month", "year", "night", "person", "user")},
}
_PREFIXES = {"n": "nano", "μ": "micro", "m": "milli", "c": "centi", "k": "kilo", "": ""}
_PREFIXES |= {"M": "mega", "G": "giga", "T": "tera"}
_PREFIXED = {
    "meter": ("m", "nμmck"),
    "gram": ("g", "μmk"),
    "liter": ("L", "m"),
    "byte": ("B", "kMGT"),
    "hertz/hertz": ("Hz", "kMG"),
    "watt": ("W", "mkMG"),
    "watt hour": ("Wh", "kMG"),
    "volt": ("V", "mk"),
    "bit per second/bits per second": ("bps", "kMG"),
}
UNITS = {
    prefix + symbol: "/".join(_PREFIXES[prefix] + form for form in name.split("/"))
    for name, (symbol, prefixes) in _PREFIXED.items()
    for prefix in ("", *prefixes)
    if prefix + symbol != "B"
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
    "¢": "cent",
    "mph": "mile per hour/miles per hour",
    "mAh": "milliamp hour",
    "%": "percent/percent",
    "°": "degree",
    "°C": "degree Celsius/degrees Celsius",
    "°F": "degree Fahrenheit/degrees Fahrenheit",
}
POWERS = {"²": "square ", "2": "square ", "³": "cubic ", "3": "cubic ", None: ""}


def _either(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


def _named(name: str, one: bool) -> str:
    singular, _, many = name.partition("/")
    return singular if one else many or f"{singular}s"


def _per(short: str | None) -> str:
    return f" per {_named(PERIODS.get(short) or UNITS[short], True)}" if short else ""


def _money(match: re.Match[str]) -> str:
    (unit, hundredth), amount = CURRENCIES[match["sign"]], match["amount"]
    whole, _, decimals = amount.partition(".")
    if scale := (match["scale"] or "").lower():
        said = f"{quantity(amount)} {SCALES.get(scale, scale)} {_named(unit, False)}"
    elif decimals and not (hundredth and len(decimals.rstrip("0")) <= 2):
        said = f"{quantity(amount)} {_named(unit, False)}"
    else:
        cents = decimals.ljust(2, "0")[:2].lstrip("0")
        parts = [(whole or "0", unit)] if whole.strip("0") or not cents else []
        parts += [(cents, hundredth)] if cents and hundredth else []
        said = " ".join(f"{quantity(n)} {_named(name, n == '1')}" for n, name in parts)
    return said + _per(match["per"])


def _measure(match: re.Match[str]) -> str:
    # In "a 5-km run" the unit is singular.
    unit = _named(UNITS[match["unit"]], match["amount"] == "1" or match["gap"] == "-")
    return f"{quantity(match['amount'])} {POWERS[match['power']]}{unit}{_per(match['per'])}"


SIGN, UNIT = _either(CURRENCIES), _either(UNITS)
_SCALE = r"(?: ?(?P<scale>(?i:thousand|[mb]illion|trillion|bn|[kmbt]))\b(?!-))?"
_PER = rf"(?: ?/ ?(?P<per>{_either(PERIODS | UNITS)})\b)?"
_AMOUNT = rf"(?<!\d)(?P<amount>{NUMBER})"
RULES: list[tuple[str, Rewrite]] = [
    # In "$5 to 10 million" the sign belongs at the end.
    (rf"({SIGN})({NUMBER}) +to +({NUMBER})(?![\d%])", r"\2 to \1\3"),
    (rf"(?<![A-Za-z])(?P<sign>{SIGN}) ?{_AMOUNT}{_SCALE}{_PER}", _money),
    (r"(?<![\d.,])(\d{1,9}),(\d\d)(?= ?€)", r"\1.\2"),
    (rf"{_AMOUNT}{_SCALE} ?(?P<sign>{SIGN})(?!\w){_PER}", _money),
    (r"(?:(?<=\d)º|° )([CF])\b", r"°\1"),
    (
        rf"(?<![A-Za-z]){_AMOUNT}(?P<gap>[ -]?)(?P<unit>{UNIT})"
        rf"(?P<power>(?<=[mt])[²³23])?{_PER}(?![\w'])",
        _measure,
    ),
    (rf"(?<=\d)/({UNIT})\b", lambda match: _per(match[1])[1:]),
    (rf"(?<![A-Za-z]){_AMOUNT}[kK]\b", lambda match: f"{quantity(match['amount'])} thousand"),
]
