"""Spanish, as spoken in Spain."""

from affetto_frontend.text.language import Language

LANGUAGE = Language(
    code="es",
    name="Spanish",
    espeak_voice="es",
    asks_what=(
        "((y|pero|entonces|pues) )?((a|de|en|con|por|para|desde|hasta|hacia|sobre) )?"
        "(qué|quién(es)?|cuál(es)?|cómo|(a)?dónde|cuándo|cuánt[oa]s?|cuán)"
    ),
)
