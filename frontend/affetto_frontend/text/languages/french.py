"""French, as spoken in France."""

from affetto_frontend.text.language import Language

LANGUAGE = Language(
    code="fr",
    name="French",
    espeak_voice="fr",
    asks_what=(
        "((et|mais|alors|donc) )?((à|de|en|avec|pour|par|depuis|dans|sur|chez) |d'|jusqu'(à )?)?"
        "(qu[ei]?|quoi|où|quand|comment|combien|pourquoi|(le|la|les|au|du)?quel(le)?s?)"
    ),
)
