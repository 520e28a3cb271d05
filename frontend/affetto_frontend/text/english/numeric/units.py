"""The names of units: the SI's with their prefixes, those in daily use, and the rest of CLDR's."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from affetto_frontend.text.english.context import table
from affetto_frontend.text.english.words import dictionary

_PREFIXES = table("""
    f=femto, p=pico, n=nano, \u03bc|u=micro, m=milli, c=centi, d=deci, h=hecto, k=kilo, M=mega
    G=giga, T=tera, P=peta
""")
_PREFIXED = table("""
    m n\u03bcumcdk=meter, g pn\u03bcumk=gram, L fn\u03bcumcdhk=liter, l \u03bcumcd=liter
    s fpn\u03bcm=second, B kMGTP=byte, b MGT=bit, bit kMG=bit, Hz kMGT=hertz/hertz
    W \u03bcmkMGT=watt, Wh kMGT=watt hour, V \u03bcmk=volt, VA kM=volt amp, A n\u03bcumk=amp
    Ah m=amp hour, Pa hkMG=pascal, J mkMG=joule, N mkM=newton, \u03a9 mkM=ohm, F pn\u03bcu=farad
    H n\u03bcm=henry/henries, T n\u03bcm=tesla, eV mkMGT=electron volt, mol pn\u03bcumk=mole
    M pn\u03bcum=molar/molar, Sv \u03bcm=sievert, Gy mc=gray, Bq kMG=becquerel, cal k=calorie
    bar m=bar, Da k=dalton, pc kM=parsec, Eq m=equivalent, Osm m=osmole, rad m=radian
    bps kMG=bit per second/bits per second, t MG=ton
""")
"""Each symbol comes with the prefixes that it takes in practice."""
_OTHERS = table("""
    sec|secs=second, min|mins=minute, h|hr|hrs=hour, d=day, wk|wks=week, mo|mos|mth|mths=month
    y|Y|yr|yrs=year, in=inch/inches, ft=foot/feet, yd|yds=yard, mi=mile, nmi=nautical mile
    lb|lbs=pound, oz=ounce, st=stone/stone, gal=gallon, qt=quart, pt|pts=point, ha=hectare
    tsp|tsps=teaspoon, tbsp|Tbsp|tbs|Tbs|tbsps=tablespoon, fl oz|fl. oz=fluid ounce, bbl=barrel
    sq ft|sq. ft|sqft|sf=square foot/square feet, sq m|sq. m|sqm=square meter
    sq in=square inch/square inches
    sq mi|sq. mi=square mile, sq km=square kilometer, cu ft|cu. ft=cubic foot/cubic feet
    KB=kilobyte, KiB=kibibyte, MiB=mebibyte, GiB=gibibyte, TiB=tebibyte, kb=kilobase, mcg=microgram
    mbps=megabit per second/megabits per second, kgs|Kg|KG=kilogram, gm|gms=gram, Km|kms=kilometer
    KW|kw=kilowatt, kwh|KWh=kilowatt hour, ghz=gigahertz/gigahertz, mhz=megahertz/megahertz
    gb=gigabyte, mb=megabyte, tb=terabyte, mph=mile per hour/miles per hour, kn|kt|kts=knot
    kph|kmh=kilometer per hour/kilometers per hour, fps=frame per second/frames per second
    mmHg|mm Hg=millimeter of mercury/millimeters of mercury, inHg=inch of mercury/inches of mercury
    cmH2O=centimeter of water/centimeters of water, bpm=beat per minute/beats per minute
    ppm=part per million/parts per million, ppb=part per billion/parts per billion, dB=decibel
    mpg=mile per gallon/miles per gallon, wpm=word per minute/words per minute, atm=atmosphere
    bpd=barrel per day/barrels per day, ppg=point per game/points per game, px=pixel, MP=megapixel
    rpg=rebound per game/rebounds per game, apg=assist per game/assists per game, K=kelvin/kelvin
    hp|bhp=horsepower/horsepower, Nm=newton meter, lb-ft=pound foot/pound feet, ft-lb=foot pound
    bp=basis point, pp|ppt=percentage point, %|pct=percent/percent, \u2030=per mille/per mille
    \u00a2=cent, p=penny/pence, \u00b0|deg=degree, \u00b0C=degree Celsius/degrees Celsius, U=unit
    \u00b0F=degree Fahrenheit/degrees Fahrenheit, \u00c5=angstrom, AU=astronomical unit, ct=carat
    ly=light year, Myr=million years/million years, Gyr=billion years/billion years, C=coulomb
    Mya|mya=million years ago/million years ago
    pcs=piece, k\u03a9=kilohm, M\u03a9=megohm, Cal=calorie
    cc=C-C/C-C, psi=P-S-I/P-S-I, rpm=R-P-M/R-P-M, dpi=D-P-I/D-P-I, Btu|BTU=B-T-U/B-T-U
    MMBtu=million B-T-U/million B-T-U, dBm=D-B-M/D-B-M, dBA=D-B-A/D-B-A, IU=international unit
    mIU=milli international unit, sh=share, nt=night, ea=item
""")
_SYMBOLS = {
    prefix + symbol: "/".join(_PREFIXES.get(prefix, "") + form for form in name.split("/"))
    for entry, name in _PREFIXED.items()
    for symbol, prefixes in [entry.split()]
    for prefix in ("", *prefixes)
} | _OTHERS
DOUBTFUL = {*"ABCFHJKMNTUYbdpsty", "in", "st", "pc", "um", "ea", "sh", "bar", "bit", "rad", "Mt"}
DOUBTFUL |= {"Pa", "Da", "Ah", "Eq", "Gy", "VA", "AU", "MP", "Cal", "ps", "PB", "GT", "MT"}
"""After a number these may be something else, unless they are part of a compound unit."""
PHRASES = [symbol for symbol in _OTHERS if re.search("[ -]|[a-z]H2O", symbol)]
_POWER = re.compile(r"(.+?)(?:\^?(-?[1-4])|([\u00b2\u00b3]))?")


class Name(NamedTuple):
    one: str
    many: str

    @classmethod
    def of(cls, name: str) -> "Name":
        """A slash gives a plural that does not just add an s."""
        one, _, many = name.partition("/")
        return cls(one, many or f"{one}s")


@cache
def _cldr() -> dict[str, str]:
    """Babel is loaded only for a symbol that is neither listed here nor a word."""
    from babel import Locale
    from babel.units import format_unit

    names = {}
    for unit in map(str, Locale("en").unit_display_names):
        short = format_unit(2, unit, "short", locale="en")[1:].strip()
        one, many = (format_unit(count, unit, locale="en")[1:].strip() for count in (1, 2))
        if re.fullmatch("[A-Za-z]{2,}", short) and re.fullmatch("[A-Za-z -]+", many):
            names[short] = f"{one}/{many}"
    return names


def simple(symbol: str) -> Name | None:
    name = _SYMBOLS.get(symbol)
    if not name and 1 < len(symbol) < 5 and symbol.isalpha() and not symbol.isupper():
        name = None if dictionary.has(symbol) and len(symbol) > 2 else _cldr().get(symbol)
    return Name.of(name) if name and symbol != "rd" else None


def _raised(term: str, divides: bool) -> tuple[Name, bool] | None:
    """Return the name of a term such as `m^2` or `s^-1`, and whether it divides."""
    if name := simple(term):
        return name, divides
    if not ((match := _POWER.fullmatch(term)) and (name := simple(match[1]))):
        return None
    power = int(match[2] or {"\u00b2": 2, "\u00b3": 3}[match[3]])
    length = re.search("meter|foot|inch|yard|mile", name.one)
    if not (length or match[3] or "^" in term or divides or power < 0):
        return None
    forms = (
        {1: "{}", 2: "square {}", 3: "cubic {}"}
        if length
        else {1: "{}", 2: "{} squared", 3: "{} cubed"}
    )
    form = forms.get(abs(power), "{} to the fourth")
    return Name(*map(form.format, name)), divides != (power < 0)


@lru_cache(1024)
def compound(written: str) -> Name | None:
    """Name a unit such as `mg/kg/day`, `J/(kg·K)` or `m s^-1`. A word may stand after a slash."""
    if written in _SYMBOLS:
        return simple(written)
    over, under = list[Name](), list[str]()
    for place, factors in enumerate(re.sub("[()]", "", written).split("/")):
        terms = [factors] if factors in PHRASES else re.split(r"[ \u00b7\u22c5*]", factors)
        for number, term in enumerate(terms):
            found = _raised(term, divides=place > 0)
            if not (found or (place and dictionary.has(term) and len(term) > 2)):
                return None
            name, divides = found or (Name(term, term), True)
            if divides:
                under.append(f"{'' if place and number else 'per '}{name.one}")
            else:
                over.append(name)
    heads = [name.one for name in over[:-1]]
    return Name(
        *(" ".join([*heads, last, *under]).strip() for last in (over[-1] if over else ("", "")))
    )
