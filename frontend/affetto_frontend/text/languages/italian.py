"""Italian."""

from affetto_frontend.text.language import Language

LANGUAGE = Language(
    code="it",
    name="Italian",
    espeak_voice="it",
    asks_what=(
        "((e|ma|allora|quindi) )?((a|di|da|in|con|su|per|fra|tra|fino a) )?"
        "(chi|che|cosa?|come?|dove?|quando|perch[éè]|qual[ei]?|quant[oaie]?)"
    ),
)
