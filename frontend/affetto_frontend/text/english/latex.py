"""Simple LaTeX, as chat models write it, becomes words and plain symbols."""

import re

# fmt: off
COMMANDS = {
    "times": "times", "cdot": "times", "div": "divided by", "pm": "plus or minus",
    "le": "is at most", "leq": "is at most", "ge": "is at least", "geq": "is at least",
    "ne": "is not equal to", "neq": "is not equal to", "approx": "is about", "infty": "infinity",
    "sum": "the sum of", "prod": "the product of", "int": "the integral of", "to": "to",
    "rightarrow": "to", "sin": "sine", "cos": "cosine", "tan": "tangent", "ln": "natural log",
    "circ": "degrees", "ldots": "and so on", "dots": "and so on", "cdots": "and so on",
    **dict.fromkeys(("left", "right", "text", "mathrm", "mathbf", "mathbb", "quad", "boxed"), ""),
}
# fmt: on
_ARGUMENT = r"\{([^{}]*)\}"
_STEPS = [
    (r"\^\{?\\circ\}?", " degrees "),
    (r"\^(?:2(?!\d)|\{2\})", " squared "),
    (r"\^(?:3(?!\d)|\{3\})", " cubed "),
    (rf"\^(?:{_ARGUMENT}|(\w))", r" to the power of \1\2 "),
    (rf"_(?:{_ARGUMENT}|(\w))", r" sub \1\2 "),
    (rf"\\sqrt{_ARGUMENT}", r" the square root of \1 "),
    (rf"\\[dt]?frac{_ARGUMENT}{_ARGUMENT}", r" \1 over \2 "),
]
_OPERATORS = {"+": "plus", "-": "minus", "=": "equals", "/": "over", "*": "times"}
MAX_DEPTH = 3


def spoken(formula: str) -> str:
    formula = re.sub(r"(?<![\\A-Za-z])(?<!text\{)[a-z]{1,2}(?![A-Za-z}])", _variables, formula)
    for pattern, words in _STEPS * MAX_DEPTH:
        formula = re.sub(pattern, words, formula)
    formula = re.sub(r"\\([A-Za-z]+)", lambda m: f" {COMMANDS.get(m[1], m[1])} ", formula)
    formula = re.sub(r"\b(?<!\\)([A-Za-z])-? ?\(", r"\1 of ", formula)
    formula = re.sub(r"(?<![A-Z])-|[+=/*]", lambda m: f" {_OPERATORS[m[0]]} ", formula)
    return " ".join(re.sub(r"\\[,;!]|[{}()\\&]", " ", formula).split())


def _variables(match: re.Match[str]) -> str:
    """Letters side by side are multiplied, so each is said by its name."""
    before = match.string[max(match.start() - 1, 0) : match.start()]
    return " " * (before not in ("^", "_")) + " ".join(match[0].upper()) + " "
