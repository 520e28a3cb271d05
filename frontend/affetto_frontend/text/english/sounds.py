"""The words that espeak-ng would misread get their sounds here: letters, homographs and noises."""

import re
from collections.abc import Sequence
from dataclasses import replace

from affetto_frontend.text import espeak
from affetto_frontend.text.document import Spoken
from affetto_frontend.text.english import homographs
from affetto_frontend.text.english.words import terms
from affetto_frontend.text.symbols import PRIMARY, SECONDARY, VOWELS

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
    r"|as|with|on|at|from|are|were|will|can|must|may|shall|then|if|but|the|that|said|pays|owes"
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
        elif (
            core.endswith("-") and (ipa := _false_start(core[:-1], parts[index + 1 : index + 7]))
        ) or (ipa := chosen.get(index) or terms.SOUNDS.get(core.lower())):
            assigned[index] = replace(word, sounds=f"/{ipa}/")
    return assigned


def _false_start(start: str, later: Sequence[tuple[str, ...]]) -> str | None:
    """A stammer has the first sounds of the word that it fails to say."""
    word = next((core for _, core, _ in later if not core.endswith("-")), "")
    if not (0 < len(start) < 4 and word.lower().startswith(start)):
        return None
    read = "".join(clause.phonemes for clause in espeak.clauses(word, "en-us"))
    first = re.match(f"([^{VOWELS}]*)(.?)", re.sub(f"[{PRIMARY}{SECONDARY}]", "", read))
    onset, vowel = first.groups() if first else ("", "")
    return f"{onset[: max(len(start), 2 * onset.startswith(('tʃ', 'dʒ')))]}ə" if onset else vowel


def _is_letter(parts: Sequence[tuple[str, ...]], index: int) -> bool:
    """Tell the letter A from the article, which starts a sentence or stands in a title."""
    if index + 1 == len(parts) or parts[index][2]:
        return True
    following = parts[index + 1][1]
    if _NOT_AFTER_AN_ARTICLE.fullmatch(following) and (index or len(following) > 1):
        return True
    if not index or parts[index][0] or parts[index - 1][2]:
        return False
    return bool(_LABELS.fullmatch(parts[index - 1][1])) or not following[:1].isupper()
