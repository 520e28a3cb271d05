"""English."""

from affetto_spec.languages._declaration import Language, word_set

LANGUAGE = Language(
    code="en",
    name="English",
    tag="en-US",
    espeak_voice="en-us",
    asks_what="((and|but|so|then|now) )?(what|where|when|why|who|whom|whose|how|which)",
    own_words=word_set(
        "the and you your it its it's i'm i'll i've that this these those with from are were been "
        "she they them their his our what when where which who why how would could should shall "
        "can can't don't not but about there here said says please thanks thank yes hello sure "
        "okay sorry great good right well let let's certainly absolutely of is was to by now him "
        "we my at if hi hey"
    ),
)
