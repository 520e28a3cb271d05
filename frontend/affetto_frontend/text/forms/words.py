"""Abbreviations, addresses on the web, and signs."""

import re
from collections.abc import Mapping

from affetto_frontend.text.forms.context import LETTER, Rules, either, text_before
from affetto_spec.languages import Wording

_ADDRESS = (
    r"(?<![\w.+-])(?:[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"
    r"|(?:https?://|www\.)[\w./:#?=&%~+-]{0,300}\w/?"
    r"|(?:[a-z\d-]{2,63}\.){1,4}(?:com|org|net|io|eu|gov|gob|gouv|edu|info|es|fr|it|pt|br|mx)\b"
    r"(?:/[\w./-]{0,200}\w)?)"
)


def _key(written: str) -> str:
    return written.replace(" ", "").rstrip(".")


def _cased(table: Mapping[str, str]) -> dict[str, str]:
    """Each entry may also open a sentence, and one of several letters may be in lower case."""
    capitalised = {short[0].upper() + short[1:]: said for short, said in table.items()}
    lowered = {s.lower(): said for s, said in table.items() if re.match(r"[A-Z][a-zñç]+\.|C/", s)}
    return {**capitalised, **lowered, **table}


class Abbreviations:
    def __init__(self, wording: Wording) -> None:
        titles, labels, others = map(
            _cased, (wording.titles, wording.labels, wording.abbreviations)
        )
        self._tables = {
            kind: {_key(short): said for short, said in table.items()}
            for kind, table in (("title", titles), ("label", labels), ("other", others))
        }
        # A title that starts with a capital is known without its stop too.
        bare = either(short[:-1] for short in titles if re.fullmatch(r"[A-Z][a-zñç]+\.", short))
        self.pattern = (
            rf"(?<![\w./])(?:(?P<label>(?<!\d ){either(labels)}(?= ?\d| [IVX]+\b))"
            rf"|(?P<other>{either(others)}(?:(?<=\.)|(?!\w)))"
            rf"|(?P<title>{either(titles)}(?:(?<=\W)|(?!\w))|{bare}(?=[ -][A-ZÀ-Ý])))"
        )

    def said(self, match: re.Match[str]) -> str | None:
        if match["title"]:
            after = match.string[match.end() : match.end() + 3].lstrip()
            initial = re.fullmatch(r"[A-Z]\.", match[0]) and (
                after[1:2] == "."
                or re.search(rf"(?<=\w )[A-Z]{LETTER}+ $|\b[A-Z]\. ?$", text_before(match))
            )
            if initial or not after:
                return None
        return self._tables[str(match.lastgroup)][_key(match[0])]


def address_rules(wording: Wording) -> Rules:
    def address(match: re.Match[str]) -> str:
        bare = re.sub("^https?://|/$", "", match[0])
        parts = re.findall(r"[^\W_]+|.", bare)
        return " ".join(wording.signs.get(part, part) for part in parts if part not in "?#")

    return [(_ADDRESS, address)]


def sign_rules(wording: Wording) -> Rules:
    signs = wording.signs
    always = [sign for sign in signs if sign in "+&=^\u00d7÷±≤≥§\u2212"]
    return [
        (either(always), lambda match: signs[match[0]]),
        (r"[<>~#](?= ?(?:R?\$|[€£])? ?\d)", lambda match: signs[match[0]]),
        (r"(?<=\d) ?/ ?(?=\d)", f" {wording.over} "),
        (r"(?<=\d):(?=\d)", f" {wording.to} "),
        (rf"(?<={LETTER})_(?={LETTER})|(?<={LETTER})-(?=\d)|(?<=\d)-(?={LETTER})", " "),
    ]
