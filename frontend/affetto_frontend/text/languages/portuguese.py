"""Portuguese, as spoken in Brazil."""

from affetto_frontend.text.language import Language

LANGUAGE = Language(
    code="pt",
    name="Portuguese",
    espeak_voice="pt-br",
    asks_what=(
        "((e|mas|então) )?((a|de|em|com|por|para|pra|desde|até|há|sobre) )?"
        "((o |do |no )?qu[eê]|quem|qua(l|is)|como|a?onde|quando|quant[oa]s?|quão|cadê)"
    ),
)
