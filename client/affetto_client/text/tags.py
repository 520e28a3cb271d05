"""A tag of HTML or SSML is told from text that only has angle brackets."""

import html
import re

from affetto_client.text.structure import LINE, SCENE

NAME = r"[A-Za-z][\w.-]{0,40}(?::[A-Za-z][\w.-]{0,40})?"
_FLAGS = "open|disabled|checked|selected|hidden|controls|required|async|defer|allowfullscreen"
_ATTRIBUTE = (
    rf"\s+(?:({NAME})\s?=\s?(?:\"([^\"]{{0,2000}})\"|'([^']{{0,2000}})'"
    rf"|[\u201c\u201d]([^\u201d<>]{{0,200}})\u201d|(?<==)([^\s\"'<>]{{1,600}}?)(?=\s|/?>))"
    rf"|(?:{_FLAGS})\b)"
)
TAG = re.compile(
    rf"<(?P<closes>/)?(?P<name>{NAME})(?P<attributes>(?:{_ATTRIBUTE}){{0,20}})\s*(?P<empty>/)?>",
    re.ASCII,
)
UNFINISHED_TAG = (
    rf"<(?:/?{NAME}(?:\s+[\w:.-]{{0,80}}\s?(?:=[^<>]{{0,2600}}|/)?|/)?|/|[!?][^<>]{{0,200}})?"
)

# fmt: off
SSML = {
    "break", "prosody", "emphasis", "say-as", "phoneme", "emotion", "voice", "lang", "bookmark",
}
_SSML_WITH = {"sub": "alias", "mark": "name"}
"""HTML has these elements too, but not with these attributes."""
SEPARATORS = {
    **dict.fromkeys((
        "p", "div", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "table", "blockquote",
        "section", "article", "header", "footer", "main", "nav", "aside", "html", "head", "body",
        "title", "dl", "figure", "details", "speak", "pre", "form", "address",
    ), "\n\n"),
    **dict.fromkeys((
        "br", "li", "tr", "dt", "dd", "figcaption", "caption", "summary", "s", "option",
    ), LINE),
    "td": " | ", "th": " | ", "hr": SCENE,
}
_INLINE = {
    "a", "b", "i", "u", "em", "strong", "span", "code", "kbd", "mark", "small", "big", "sub", "sup",
    "del", "ins", "strike", "font", "img", "abbr", "cite", "q", "time", "label", "button", "center",
    "var", "wbr", "thead", "tbody", "tfoot", "tt", "samp", "w",
}
# fmt: on
_UNPAIRED = "br", "hr", "p", "li", "wbr", "break"
PAIR_CHARACTERS = 200
"""A doubtful tag is markup if its element ends this soon, on the same line."""


def attributes(tag: re.Match[str]) -> dict[str, str]:
    found = re.findall(_ATTRIBUTE, tag["attributes"], re.ASCII)
    return {name: html.unescape("".join(values)) for name, *values in found if name}


def is_ssml(tag: re.Match[str]) -> bool:
    name = tag["name"]
    if name in _SSML_WITH:
        return bool(tag["closes"]) or _SSML_WITH[name] in attributes(tag)
    return name in SSML or (":" in name and not name.startswith(("mailto:", "affetto:")))


def is_mentioned(tag: re.Match[str]) -> bool:
    """Tell whether a bare tag stands in a sentence as a word would."""
    before, after = tag.string[max(tag.start() - 2, 0) : tag.start()], tag.string[tag.end() :][:1]
    return not tag["attributes"] and bool(re.fullmatch(r"[\w,] [ .,;:?!]?", before + after))


def follows_an_article(tag: re.Match[str]) -> bool:
    before = tag.string[max(tag.start() - 5, 0) : tag.start()]
    return (
        is_mentioned(tag)
        and not tag["closes"]
        and bool(re.search(r"(?i)\b(?:the|an?|use) \Z", before))
    )


def is_plainly_markup(tag: re.Match[str]) -> bool:
    """Tell a tag from "press <Enter>", "List<String>" and "use the <pre> tag"."""
    name, text = tag["name"], tag.string
    before, after = text[max(tag.start() - 5, 0) : tag.start()], text[tag.end() : tag.end() + 9]
    if re.match(r" (?:tag|element)s?\b", after):
        return False
    if tag["closes"] or tag["empty"] or "=" in tag["attributes"] or name.lower() in _UNPAIRED:
        return True
    if (known := name.lower()) in SEPARATORS or known in _INLINE or known in SSML:
        return not is_mentioned(tag)
    on_its_own = re.search(r"(?:\A|[\n>]) *\Z", before) and re.match(r" ?[\n<]", after)
    opens_text = not before[-1:].isalnum() and re.match(r"[\w\"\u201c]", after)
    return bool(re.fullmatch(r"[a-z][a-z_-]+", name) and (on_its_own or opens_text))
