"""Code and formulas are told from prose that merely stands between their markers."""

import re

LANGUAGES = (
    r"(?i:py(?:thon3?)?|js|jsx|javascript|tsx?|typescript|(?:ba|z)?sh|shell|console|powershell|ps1"
    r"|bat|cmd|json[c5l]?|ya?ml|toml|ini|xml|html|s?css|sql|c|cpp|c\+\+|cs|csharp|java|kotlin|swift"
    r"|go|golang|rust|ruby|php|perl|lua|r|scala|haskell|dart|julia|matlab|diff|dockerfile|makefile"
    r"|graphql|proto|protobuf|hcl|terraform|nginx|mermaid|latex|tex|regex|http|vue|asm|cuda|env)"
)
"""A fence that names one of these is meant as code."""
JUDGED_CHARACTERS = 200
"""A line is judged by this much of its start, so that a stream need not wait for its end."""
_PLAIN_WORD = re.compile(
    r"[\"'(*_\u201c\u2018\u00ab\u00bf\u00a1]*[^\W_]+(?:[-'\u2019\u2014.,][^\W_]+)*[^\w=(\[{]*"
)
_SENTENCE = re.compile(
    r"^\W{0,4}[^\W\d_a-z].*[.!?\u2026][^\w;]{0,4}$|^[^=(]*[a-z][.!?](?: [A-Z]|$)"
)
_CODE_SIGN = re.compile(
    r"[={}]|[;\\]$|\w\(|^\$ |^>>> | --?[a-z]|^<\w.*>$|\w_\w|::|\w/\w+/"
    r"|^[\])]+,?$|^(?:import|def|class|SELECT|FROM) |^\s*[\w-]+: \S+$"
)
_NOT_PROSE = re.compile(r"\s|#|//|/\*|--|%|(?:SELECT|INSERT|UPDATE|CREATE|WHERE|FROM|echo|sudo) ")
_DOCSTRING = re.compile(r'(?s)""".*?(?:"""|\Z)')


def _is_prose(line: str) -> bool:
    words = (line := line[:JUDGED_CHARACTERS].strip()).split()
    plain = sum(bool(_PLAIN_WORD.fullmatch(word)) for word in words)
    long = len(words) >= 8 and not re.search(r"[:;{]$| = | --?[a-z]", line)
    return 3 * plain >= 2 * len(words) and bool(long or _SENTENCE.search(line))


def has_prose(block: str, labelled: bool) -> bool:
    """What is labelled as code may hold prose in its comments and its indented lines."""
    lines = _DOCSTRING.sub("", block).split("\n")
    return any(_is_prose(line) for line in lines if not (labelled and _NOT_PROSE.match(line)))


def looks_like_code(block: str, labelled: bool) -> bool:
    lines = [line.strip() for line in block.split("\n") if line.strip()]
    signs = sum(bool(_CODE_SIGN.search(line)) and not _is_prose(line) for line in lines)
    if labelled:  # Commands may have no signs, but neither do they have a sentence's.
        return signs > 0 or not re.search(r"(?m)[a-z][.,!?](?:\s|$)|^\W*[A-Z][a-z]", block)
    return 2 * signs >= len(lines)


FORMULA = re.compile(
    r"(?s)(?<!\$)\$\$([^$]{1,600})\$\$(?!\$)|\\\[(.{1,600}?)\\\]|\\\((.{1,300}?)\\\)"
    r"|(?<![\w$])\$([^\s$](?:[^$\n]{0,200}[^\s$])?)\$(?![\w$])"
)
_MATHEMATICS = re.compile(r"\\[A-Za-z]|[\^_=]|^[A-Za-z](?:\(\w\))?$|^\w ?[-+<>] ?[a-z\d]$")
_WORDS = re.compile(r"\n\s*\n|[.!?] +[A-Z]|(?<![\\\w])[A-Za-z]{3,},? [A-Za-z]{2,}")


def is_formula(source: str) -> bool:
    """Two prices, or two ratings such as "$$", have only words between them."""
    bare = re.sub(r"\\text\w{0,2}\{[^{}]*\}", "x", source.strip())
    return bool(
        _MATHEMATICS.search(bare) or re.fullmatch(r"[\d(][\d\s.()]*[-+*/][-+*/\d\s.()]+", bare)
    ) and not _WORDS.search(bare)
