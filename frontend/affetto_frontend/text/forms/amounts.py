"""Money and measures. The symbols, names and plurals of currencies and units are CLDR's."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal

from babel import Locale
from babel.core import get_global
from babel.numbers import get_currency_name, get_territory_currencies

from affetto_frontend.text.forms.context import LETTER, Rules, either, follows, word_after
from affetto_frontend.text.forms.numbers import MAX_DIGITS, NUMBER, Number, Numbers

Noun = Callable[[str], str]
"""It gives a noun's form for one of CLDR's plural categories."""

SIGNS = {"€": "EUR", "$": "USD", "£": "GBP", "¥": "JPY", "R$": "BRL", "₹": "INR", "₽": "RUB"}
"""These are read by the first word of their name alone, since "$" may be any dollar."""
SPELT_OUT = ("€", "$", "R$")
"""These have cents after their name too. A pound may be a weight."""
LIKE_WORDS = ("ALL", "AMD", "BAM", "BOB", "COP", "CUP", "CVE", "GEL", "MAD", "PHP", "SOS", "TOP")
"""These codes are currencies only after a number, and not in "TOP 10"."""
COMMON_UNITS = re.compile(
    "(square-|cubic-)?(kilo|centi|milli|micro|nano)?meter(-per-(hour|second|square-second))?"
    "|(kilo|milli|micro)?gram|tonne|pound|ounce|(hecto|deci|centi|milli)?liter|hectare|foot"
    "|(tera|giga|mega|kilo|milli)?(byte|bit|hertz|watt|watt-hour|ampere|joule|calorie|pixel)"
    "|(hecto|kilo|mega)pascal|millibar|atmosphere|millimeter-ofhg|volt|ohm|lumen|newton-meter"
    "|horsepower|celsius|fahrenheit|degree|hour|minute|(milli|micro|nano)?second|percent|permille"
    "|mile-per-hour|part-per-1e6|liter-per-100-kilometer|mill.*-per-(deci)?liter|t(ea|able)spoon"
)
"""The symbols of CLDR's other units more often mean something else, as CD (carat) and pc do."""
NOT_UNITS = ("A", "B", "b", "J", "MP", "Ml")
"""These more often name a flat, a gate or a format."""
EVERYDAY_UNITS = {
    "º": "degree",
    "ºC": "celsius",
    "° C": "celsius",
    "º C": "celsius",
    "ºF": "fahrenheit",
    "Km": "kilometer",
    "Kg": "kilogram",
    "Km/h": "kilometer-per-hour",
    "KB": "kilobyte",
    "l": "liter",
    "ml": "milliliter",
    "cl": "centiliter",
    "dl": "deciliter",
    "mcg": "microgram",
    "h": "hour",
    "s": "second",
    "min": "minute",
    "m": "meter",
    "g": "gram",
    "t": "tonne",
}
PER_SECOND = {"kbps": "kb/s", "Kbps": "kb/s", "Mbps": "Mb/s", "Gbps": "Gb/s"}
MILLION_DIGITS = 6


class Amounts:
    def __init__(self, numbers: Numbers) -> None:
        self._numbers, self._wording, self._locale = numbers, numbers.wording, numbers.locale
        self._names = _unit_patterns(self._locale)
        symbols = dict([*_symbols(Locale("en")), *_symbols(self._locale)])
        self._units = {
            symbol: unit
            for symbol, unit in symbols.items()
            if COMMON_UNITS.fullmatch(unit) and symbol not in NOT_UNITS
        }
        self._units |= {s.replace("²", "2").replace("³", "3"): u for s, u in self._units.items()}
        self._units |= {**EVERYDAY_UNITS, **self._wording.units}
        in_use = {
            c for land in get_global("territory_currencies") for c in get_territory_currencies(land)
        }
        marked = {**Locale("en").currency_symbols, **self._locale.currency_symbols}
        self._currencies = {code: code for code in in_use if code in self._locale.currencies}
        self._currencies |= {s: c for c, s in marked.items() if c in in_use and not s.isalpha()}
        self._currencies |= {"US$": "USD", **SIGNS}
        self._spelt = {self._currency(s)(form): s for s in SPELT_OUT for form in ("one", "other")}
        self._scales = dict(self._wording.scales)
        for power in (3, 6, 9, 12):
            self._scales |= {self._scale(power, form): power for form in ("one", "other")}

    def rules(self) -> Rules:
        currency, unit = either([*self._currencies, *self._spelt]), either(self._units)
        amount = rf"(?P<number>{NUMBER})(?: ?(?P<scale>{either(self._scales)})(?!{LETTER}))?"
        per = rf"(?: ?/ ?(?P<per>{unit}|{LETTER}+)(?![\w²³]))?"
        of, leading = either(self._wording.of), either(self._currencies.keys() - LIKE_WORDS)
        spelled = either(word for word, power in self._scales.items() if word != "K")
        return [
            (rf"(?<![A-Za-z]){either(PER_SECOND)}\b", lambda match: PER_SECOND[match[0]]),
            (
                rf"(?<!\w)({currency}) ?({NUMBER}) {self._wording.to} (?={NUMBER}(?! ?{currency}))",
                rf"\2 {self._wording.to} \1",
            ),
            (rf"{amount} ?(?:{of})?(?P<currency>{currency})(?!\w){per}", self._money),
            (rf"(?<!\w)(?P<currency>{leading}) ?{amount}{per}", self._money),
            (rf"{amount} ?(?P<unit>{unit})(?![\w²³'-]){per}", self._measure),
            (rf"(?P<number>{NUMBER}) ?(?P<scale>{spelled})(?!\w)", self._scaled),
            (rf"(?<={LETTER})/({unit})(?![\w²³])", lambda match: self._per("", match[1])),
            (r"(?<![\w'])(?:[km]g|[kcm]m|ml)(?![\w'])", self._lone_unit),
            (either(SIGNS), lambda match: self._currency(match[0])("other")),
        ]

    def name(self, unit: str, form: str) -> str:
        patterns = self._names[unit]["long"]
        return _bare(patterns.get(form) or patterns["other"])

    def measure(self, number: Number, unit: str) -> str:
        return self._counted(number, 0, lambda form: self.name(unit, form))

    def _scale(self, power: int, form: str) -> str:
        patterns = self._locale.compact_decimal_formats["long"]
        found = patterns.get(form, {}).get(str(10**power)) or patterns["other"][str(10**power)]
        return " ".join(found.pattern.replace("0", "").split())

    def _form(self, number: Number) -> str:
        return str(self._locale.plural_form(number.value))

    def _counted(self, number: Number, power: int, noun: Noun) -> str:
        if power == 3 and len(number.decimals) <= power:
            number, power = Number(number.whole + number.decimals.ljust(power, "0")), 0
        name = noun("other" if power else self._form(number))
        if power:
            said = self._counted(number, 0, lambda form: self._scale(power, form))
        else:
            said = self._numbers.counting(number, self._numbers.is_feminine(name))
        round_millions = number.value and number.value % Decimal(10**MILLION_DIGITS) == 0
        if name and (power >= MILLION_DIGITS or round_millions):
            name = self._wording.of[name[0] in "aeéiouh"] + name
        return f"{said} {name}".strip()

    def _scaled(self, match: re.Match[str]) -> str | None:
        number, power = Number.parse(match["number"]), self._scales[match["scale"]]
        noun = word_after(match)
        if power < MILLION_DIGITS:  # The rule for bare numbers then finds its gender.
            digits = number.whole + number.decimals.ljust(power, "0")
            return digits if len(number.decimals) <= power else None
        said = self._counted(number, 0, lambda form: self._scale(power, form))
        abbreviated = match["scale"] in self._wording.scales
        if abbreviated and len(noun) > 1 and noun not in self._numbers.small_words:
            return f"{said} {self._wording.of[0].strip()}"
        return said

    def _currency(self, written: str) -> Noun:
        def noun(form: str) -> str:
            count = 1 if form == "one" else 2
            name = get_currency_name(self._currencies[written], count, self._locale).lower()
            return name.split()[0] if written in SIGNS else name

        return noun

    def _money(self, match: re.Match[str]) -> str:
        written = self._spelt.get(match["currency"], match["currency"])
        number, noun = Number.parse(match["number"]), self._currency(written)
        power, wording = self._scales.get(match["scale"], 0), self._wording
        if match[0].startswith("$") and len(number.decimals) == 3 and not power:
            number = Number(number.whole + number.decimals)  # As Mexico writes $1,500.
        if power or len(number.decimals) not in (1, 2):
            return self._per(self._counted(number, power, noun), match["per"])
        names = wording.cents.get(self._currencies[written], wording.cents[""])
        whole, cents = Number(number.whole), Number(str(int(number.decimals.ljust(2, "0"))))
        parts = [self._counted(whole, 0, noun)] if whole.value or not cents.value else []
        if cents.value:
            parts.append(self._counted(cents, 0, lambda form: names[form != "one"]))
        return self._per(f" {wording.before_cents} ".join(parts), match["per"])

    def _measure(self, match: re.Match[str]) -> str | None:
        unit, after = self._units[match["unit"]], word_after(match)
        if match["unit"] in self._numbers.small_words and not (
            unit == "hectare" and after in ("", self._wording.of[0].strip())
        ):
            return None  # As in "el 5 ha ganado" and "3 em cada 10".
        number, power = Number.parse(match["number"]), self._scales.get(match["scale"], 0)
        if len(number.whole) > MAX_DIGITS:
            return None
        if unit in ("percent", "permille"):
            return f"{self._numbers.alone(number)} {self.name(unit, 'other')}"
        return self._per(self._counted(number, power, lambda f: self.name(unit, f)), match["per"])

    def _lone_unit(self, match: re.Match[str]) -> str:
        single = follows(match, either([*self._wording.half_alone, self._per("", "x").split()[0]]))
        return self.name(self._units[match[0]], "one" if single else "other")

    def _per(self, said: str, written: str | None) -> str:
        if written is None:
            return said
        if written in self._units and written not in self._numbers.small_words:
            written = self.name(self._units[written], "one")
        pattern: str = self._locale._data["compound_unit_patterns"]["per"]["long"]["compound"]
        return pattern.format(said, written).strip()


def _bare(pattern: str) -> str:
    return " ".join(pattern.replace("{0}", "").split())


def _unit_patterns(locale: Locale) -> dict[str, Mapping[str, Mapping[str, str]]]:
    """Babel formats a unit that it is given, but has no public list of their symbols."""
    return {name.partition("-")[2]: forms for name, forms in locale._data["unit_patterns"].items()}


def _symbols(locale: Locale) -> Iterator[tuple[str, str]]:
    """Of two units with one symbol, the one that CLDR lists first comes last, and so wins."""
    for unit, forms in reversed(_unit_patterns(locale).items()):
        symbol = _bare(forms.get("short", {}).get("other", "."))
        if not symbol.endswith("."):
            yield re.sub("[^²³]+", lambda m: unicodedata.normalize("NFKC", m[0]), symbol), unit
