"""The words that espeak-ng would misread get their sounds here: letters, homographs and noises."""

import re
from collections.abc import Sequence
from dataclasses import replace

from affetto_frontend.text.document import Spoken
from affetto_frontend.text.english import homographs

# fmt: off
KNOWN = {
    "hmm": "hˈʌmm", "hm": "hˈʌm", "hmmm": "hˈʌmm", "shh": "ʃʃʃ", "shhh": "ʃʃʃ", "sh": "ʃʃ",
    "mm-hmm": "əmhˈʌm", "mhm": "əmhˈʌm", "mm": "ˈʌmm", "mmm": "ˈʌmm", "psst": "psst",
    "uh-oh": "ˈʌ ˈoʊ", "tsk": "tˈɪsk", "brr": "bˈɜː", "grr": "ɡˈɜː", "pfft": "pfˈʌt",
    "xi": "ʃˈiː", "wi-fi": "wˈaɪfaɪ", "wifi": "wˈaɪfaɪ", "lol": "ˌɛlˌoʊˈɛl",
    "pcie": "pˌiːsˌiːˌaɪˈiː",
}
# fmt: on
_PARTS = re.compile(r"(\W*)(.*?)([^\w-]*)")
_SPELLED = re.compile(r"[A-Z](?:(?:-[A-Z])+|-)(?:'s)?")
_LABELS = re.compile(
    r"(?i)(option|plan|vitamin|gate|grade|class|type|group|section|exhibit|appendix|model"
    r"|series|part"
    r"|point|team|block|building|row|zone|terminal|hepatitis|column|figure|table|tier|serie"
    r"|an|letter)"
)
_NOT_AFTER_AN_ARTICLE = re.compile(
    r"is|was|has|and|or|to|plus|minus|times|equals|over|squared|sub|in|for|of|comes|stands|[B-HJ-Z]"
)


def assign(words: Sequence[Spoken]) -> list[Spoken]:
    parts = [match.groups() for word in words if (match := _PARTS.fullmatch(word.text))]
    chosen = homographs.pronunciations([word.text for word in words])
    assigned = list(words)
    for index, (word, (opening, core, closing)) in enumerate(zip(words, parts, strict=True)):
        if word.sounds:
            continue
        if _SPELLED.fullmatch(core) or (core == "A" and _is_letter(parts, index)):
            text = opening + core.removesuffix("-") + closing
            assigned[index] = replace(word, text=text, sounds=core)
        elif ipa := chosen.get(index) or KNOWN.get(core.lower()):
            assigned[index] = replace(word, sounds=f"/{ipa}/")
    return assigned


def _is_letter(parts: Sequence[tuple[str, ...]], index: int) -> bool:
    """Tell the letter A from the article, which starts a sentence or stands in a title."""
    if index + 1 == len(parts) or parts[index][2]:
        return True
    following = parts[index + 1][1]
    if _NOT_AFTER_AN_ARTICLE.fullmatch(following):
        return True
    if not index or parts[index][0] or parts[index - 1][2]:
        return False
    return bool(_LABELS.fullmatch(parts[index - 1][1]))
