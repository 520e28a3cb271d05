"""Sums of money. The common signs are named here, and every other currency by CLDR."""

import re
from functools import cache

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import concerns, either, follows, starts_noun, table
from affetto_frontend.text.english.numeric import units
from affetto_frontend.text.english.numeric.numbers import NUMBER, quantity
from affetto_frontend.text.english.numeric.units import Name

CURRENCIES = table("""
    $=dollar, US$|USD=U-S dollar, A$|AU$=Australian dollar, C$|CA$=Canadian dollar, €|EUR=euro
    NZ$=New Zealand dollar, HK$=Hong Kong dollar, S$=Singapore dollar, NT$=Taiwan dollar
    MX$=Mexican peso, R$=real/reais, £|GBP=pound, ¥|JPY=yen/yen, CN¥|RMB=yuan/yuan, ₩=won/won
    ₹|Rs|Rs.|INR=rupee, ₽=ruble, ₺=lira/lira, ₪=shekel, ₫=dong/dong, ₱=peso, ฿=baht/baht
    ₦=naira/naira, ₴=hryvnia, ₸=tenge/tenge, ₵=cedi, ₿|BTC=bitcoin/bitcoin, zł=zloty/zloty
    kr=krona/kronor, Kč=koruna/koruna, Rp=rupiah/rupiah, RM=ringgit/ringgit, KSh=shilling
""")
_HUNDREDTHS = table("dollar|euro=cent, pound=penny/pence, rupee=paisa/paise, franc=centime")
_WELL_KNOWN = {"USD", "EUR", "GBP", "JPY", "CHF", "AUD", "NZD", "CNY", "RMB", "HKD", "SGD", "SEK"}
_WELL_KNOWN |= {"NOK", "DKK", "PLN", "CZK", "HUF", "ZAR", "BRL", "MXN", "AED", "KRW", "THB", "BTC"}
_PAYING = (
    r"pa(?:y|ys|id|yment)|cost\w*|price[sd]?|fees?|fares?|sen[dt]|transfer\w*|balance|charg\w+"
    r"|owes?|worth|withdr\w+|deposit\w*|refund\w*|credited|debited|total|salary|rent"
)
"""Other codes also name things, as INR, AMD and AWG do. They need commas, cents or such a word."""
_PAID = rf"\b(?i:{_PAYING}):? (?:[a-z]+ ){{0,3}}"
SCALES = table("""
    k=thousand, m|mm|mn|mil|mln=million, b|bn|bln=billion, t|tn|trn=trillion, cr=crore, l=lakh
""")
SIGN = rf"(?:{either(sign for sign in CURRENCIES if not sign.isalpha() and sign != 'Rs.')})"
_NAME = rf"{SIGN}|(?:[A-Z]{{3}}|RM|Rp|KSh|kr|zł|Kč)(?![A-Za-z])|Rs\b\.?"
_SCALE = (
    r"(?:[ -]?(?P<scale>(?i:thousand|[mb]illion|trillion|lakhs?|crores?|bl?n|tr?n|ml?n|mil|cr)"
    r"|(?<![ -])(?i:mm|[kmbtl])|[KMB])\b(?!-[a-z]{2}|/\d))?"
)
_PER = r"(?: ?/ ?(?P<per>sq\.? ?(?:ft|m)|[A-Za-z]{1,12}[\u00b2\u00b3]?)(?![\w$]))?"
_AMOUNT = rf"(?<![\d.])(?P<amount>{NUMBER})"
_OWNERS = r"an?|the|this|that|its|his|her|their|our|your|my|\w+'s"


@cache
def _cldr() -> dict[str, str]:
    from babel import Locale
    from babel.numbers import get_currency_name

    return {
        code: "/".join(get_currency_name(code, count, "en") for count in (1, 2))
        for code in map(str, Locale("en").currency_symbols)
        if code != "XXX"
    }


def _currency(sign: str) -> Name | None:
    name = CURRENCIES.get(sign) or _cldr().get(sign)
    return Name.of(name) if name else None


def describes_a_noun(match: re.Match[str], articles: str) -> bool:
    """The unit is singular in "a $5 bill", and in both places of "a 5V 2A adapter"."""
    article = rf"\b(?i:{articles}) (?:(?:new|single|large|small|big|extra|flat|further|\d\S*) )?"
    return follows(match, article) and starts_noun(match)


def _money(match: re.Match[str]) -> str | None:
    amount, per = match["amount"], match["per"]
    doubtful = re.fullmatch("[A-Z]+", sign := match["sign"]) and sign not in _WELL_KNOWN
    if doubtful and not (re.search(r",|\d\d\.\d\d$", amount) or follows(match, _PAID)):
        return None
    if not (name := _currency(sign)):
        return None
    whole, _, decimals = amount.partition(".")
    adjective = not per and describes_a_noun(match, _OWNERS)
    hundredth = _HUNDREDTHS.get(name.one.split()[-1])
    if scale := (match["scale"] or "").lower():
        said = f"{quantity(amount)} {SCALES.get(scale, scale)} {name[not adjective]}"
    elif decimals and not (hundredth and len(decimals.rstrip("0")) <= 2):
        said = f"{quantity(amount if int(decimals) else whole)} {name.many}"
    else:
        cents = decimals.ljust(2, "0")[:2].lstrip("0")
        parts = [(whole or "0", name)] if whole.strip("0") or not cents else []
        parts += [(cents, Name.of(hundredth))] if cents and hundredth else []
        said = " ".join(f"{quantity(n)} {unit[not adjective and n != '1']}" for n, unit in parts)
    if per:
        unit = None if per == "pp" else units.compound(per)
        said += f" per {unit.one if unit else 'person' if per == 'pp' else per}"
    return said


def _pair(match: re.Match[str]) -> str | None:
    names = [_currency(code) for code in match.groups()]
    return " ".join(name.one for name in names if name) if all(names) else None


RULES: list[tuple[str, Rewrite]] = [
    (rf"({SIGN})\(({NUMBER})\)", r"minus \1\2"),
    (
        r"(?<![\w.])(\d\d?)c\b",
        lambda m: f"{m[1]} cents" if concerns(m, rf"{_PAYING}|fell|rose|share|dividend") else None,
    ),
    (r"(?<=\d) pa\b", lambda m: " per annum" if follows(m, rf"{SIGN}[\d,.]+") else None),
    (r"(?<=\d) ea\b", lambda match: " each" if follows(match, rf"{SIGN}[\d,.]+") else None),
    # In "$5 to 10 million" the sign belongs at the end.
    (rf"({SIGN})({NUMBER}) +to +({NUMBER})(?![\d%])", r"\2 to \1\3"),
    (rf"({SIGN})({NUMBER}) +to +(?=\1(?:{NUMBER}) ?(?:[mb]illion|bn|[kKMB])\b)", r"\2 to "),
    (r"(?<![\w.])(\d\d?)s\.? (\d\d?)d\b\.?", r"\1 shillings and \2 pence"),
    (r"(£\d+) (1?\d)s\b", r"\1 \2 shillings"),
    (r"(?<=\d) ?pp\b", lambda m: " per person" if follows(m, rf"{SIGN}[\d,.]+") else None),
    (rf"(?<![A-Za-z])(?P<sign>{_NAME}) ?{_AMOUNT}{_SCALE}{_PER}(?:/-)?", _money),
    (rf"(?<![A-Za-z]){_AMOUNT}{_SCALE} ?(?P<sign>{_NAME})(?!\w){_PER}", _money),
]
SIGN_RULES: list[tuple[str, Rewrite]] = [
    (r"\b(USD|EUR|GBP|AUD|NZD)/([A-Z]{3})\b", _pair),
    (r"\$(?=[A-Z]{2,5}\b)", ""),
    (r"\${2,5}(?!\d)", lambda match: f"{quantity(str(len(match[0])))} dollar signs"),
]
