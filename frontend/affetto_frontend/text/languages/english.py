"""English."""

from affetto_frontend.text.language import Language

LANGUAGE = Language(
    code="en",
    name="English",
    espeak_voice="en-us",
    asks_what=("((and|but|so|then|now) )?(what|where|when|why|who|whom|whose|how|which)"),
)
