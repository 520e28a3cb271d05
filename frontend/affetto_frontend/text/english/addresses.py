"""Web and mail addresses, file names and paths are read part by part."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.numeric.numbers import digits, letters, paired, quantity, spelled

# fmt: off
SIGNS = {
    ".": "dot", "@": "at", "/": "slash", ":": "colon", "-": "dash", "_": "underscore",
    "&": "ampersand", "?": "question mark", "=": "equals", "#": "hash", "%": "percent", "+": "plus",
    "~": "tilde", "\\": "backslash",
}
PRONOUNCED = {"usr": "user", "etc": "et see", "tmp": "temp", "src": "source", "txt": "T-X-T"}
# fmt: on
DOMAINS = "com|org|net|edu|gov|io|ai|dev|app|info|co|uk|de|fr|ca|au"
EXTENSIONS = (
    "js|ts|py|json|ya?ml|toml|txt|md|pdf|csv|tsv|xml|html?|css|exe|zip|docx?|xlsx?|pptx?|png|jpe?g"
    "|gif|svg|wav|mp[34]|log|sh|env|conf|cfg|ini|sql|rs|cpp|java|tar|gz|lock"
)
_PATH = r"(?:[/?#][\w./?=&#%+~:@-]{0,600}[\w/]|/)?"
_HOST = r"[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}"


def _part(text: str) -> str:
    if text.isdecimal():
        return digits(text)
    unsayable = text.isalpha() and len(text) < 6 and not re.search("(?i)[aeiouy]", text)
    return PRONOUNCED.get(text) or (
        letters(text) if unsayable or text == "a" else SIGNS.get(text, text)
    )


def address(match: re.Match[str]) -> str:
    parts = [_part(text) for text in re.findall(r"\d+|[^\W\d_]+|.", match[0])]
    if len(parts) > 1 and len(parts[-1]) == 2 and parts[-2] == "dot":
        parts[-1] = spelled(parts[-1])
    return " ".join(parts)


def _host_and_port(match: re.Match[str]) -> str:
    host = " dot ".join(digits(n) if len(n) == 3 else quantity(n) for n in match[1].split("."))
    return host + (f", port {paired(match[2])}" if match[2] else "")


RULES: list[tuple[str, Rewrite]] = [
    (rf"(?<![\w.&+-])[\w.&+-]{{1,64}}@{_HOST}\.\w{{2,24}}{_PATH}", address),
    (rf"\b(?:[a-z]{{2,8}}:///?|www\.){_HOST}(?::\d{{1,5}})?{_PATH}", address),
    (rf"(?<![\w.-]){_HOST}\.(?:{DOMAINS})(?:\.[a-z]{{2}})?\b{_PATH}", address),
    (r"\b[\dA-Fa-f]{2}(?::[\dA-Fa-f]{2}){5}\b", lambda m: ", ".join(map(spelled, m[0].split(":")))),
    (r"(?<![\d.])((?:\d{1,3}\.){3}\d{1,3})(?::(\d{1,5}))?(?!\.?\d)", _host_and_port),
    (r"(?<![\w@])@[A-Za-z][\w.]{1,30}(?<!\.)", address),
    (
        r"(?<![^\s(\"])(?:~|\.{1,2}|[A-Z]:)?(?:[/\\]\.?[A-Za-z][\w-]{0,60}(?:\.\w{1,8})?){1,12}/?",
        address,
    ),
    (rf"(?<![\w.-])(?:{_HOST})?\.(?:{EXTENSIONS}|NET)\b", address),
]
