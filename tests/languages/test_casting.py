import pytest
from helpers import affetto

from affetto_frontend.text.languages.casting import Cast
from affetto_frontend.text.lexicon import Lexicon
from affetto_frontend.text.preview import preview
from affetto_frontend.text.reader import Script
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.phonemes import ID, phoneme_ids
from affetto_training.prompts import DEVELOPMENT, HELD_OUT, read_prompts

LANGUAGES = {"ann": "en", "bob": "en", "ana": "es", "luis": "es", "zoe": "fr"}
PITCHES_HZ = {"ann": 200, "bob": 110, "ana": 190, "luis": 120, "zoe": 210}
SPANISH, GERMAN = "Su pedido llegará mañana a las 3", "Der Hund und die Katze spielen im Garten."


def script(text, language=None, voice=None, optional=False):
    return Script(text, language, cast=Cast("toy", LANGUAGES, PITCHES_HZ, voice, optional))


@pytest.mark.parametrize(
    ("text", "asked", "role"),
    [
        (SPANISH, {}, ("ana", "es")),
        ("Hola.", {}, ("ann", "en")),
        ("Hola.", {"language": "es-MX"}, ("ana", "es")),
        ("Hola.", {"language": "Spanish", "voice": "luis"}, ("luis", "es")),
        ("Hello.", {"voice": "luis"}, ("luis", "es")),
        (SPANISH, {"voice": "bob", "optional": True}, ("luis", "es")),
        (GERMAN, {"language": "en"}, ("ann", "en")),
        ('<speak xml:lang="fr-FR">Oui.</speak>', {"language": "en-US"}, ("zoe", "fr")),
        (f"**{SPANISH}**, <break time='1s'/> señor.", {}, ("ana", "es")),
        (f'<speak>Say <lang xml:lang="es">{SPANISH}</lang></speak>', {}, ("ann", "en")),
        ("Me gusta mucho leer The Lord of the Rings.", {"voice": "ana"}, ("ana", "es")),
    ],
)
def test_voice_language_and_text_decide_each_other(text, asked, role):
    assert script(text, **asked).role == role


@pytest.mark.parametrize(
    ("text", "asked", "message"),
    [
        (GERMAN, {}, r"German, but toy speaks only English \(en\), Spanish \(es\), French \(fr\)"),
        (SPANISH, {"voice": "bob"}, "Spanish, but the voice bob speaks English; name ana or luis"),
        ("Your order will arrive tomorrow at three.", {"voice": "zoe"}, "zoe speaks French"),
        (f'<speak><voice name="bob">{SPANISH}</voice></speak>', {}, "bob speaks English"),
        ("Oi.", {"language": "pt-BR"}, "'pt-BR', but toy speaks only"),
        ("Hola.", {"language": "es", "voice": "ann"}, "'es', but the voice ann speaks English"),
        ('<speak><lang xml:lang="de">Ja</lang></speak>', {}, "'de', but toy speaks only"),
        ('<speak><voice name="ann" xml:lang="fr">Oui</voice></speak>', {}, "ann speaks English"),
        ("今天天气很好", {"language": "es"}, "another script.*reads Spanish"),
    ],
)
def test_a_language_that_cannot_be_spoken_is_an_error(text, asked, message):
    with pytest.raises(InvalidArgumentError, match=message):
        script(text, **asked)


def test_english_stays_english_even_with_foreign_names_and_phrases():
    mixed = [
        "I had lunch at Le Pain Quotidien with José María de la Cruz.",
        "Maria de los Angeles Fernandez Garcia",
        "Next stop: Plaza de la Constitución",
        "She shrugged and said, je ne sais pas pourquoi il est parti.",
        "Ludwig van Beethoven, Eine kleine Nachtmusik",
        "ten miles per gallon",
        "Play Despacito by Luis Fonsi",
        "https://example.com/de/la/casa/del/sol",
    ]
    for text in (*mixed, *read_prompts(HELD_OUT), *read_prompts(DEVELOPMENT)):
        assert script(text).role == ("ann", "en"), text


def test_each_span_of_ssml_has_its_own_voice_words_and_phonemes():
    text = (
        '<speak>Gate 3 is <lang xml:lang="es">¿la puerta 3?</lang> Or '
        '<voice name="zoe">3 €</voice>.</speak>'
    )
    phrases = script(text, voice="bob").phrases
    assert [(" ".join(w.text for w in p.spoken), p.spoken[0].style.voice) for p in phrases] == [
        ("Gate three is", None),
        ("¿la puerta tres?", "luis"),
        ("Or", None),
        ("trois euros.", "zoe"),
    ]
    shown = preview(text, "en-us", phoneme_ids(ID.values()), Lexicon({}), Cast("toy", LANGUAGES))
    assert [sentence["phonemes"] for sentence in shown][1::2] == [
        "la pwˈeɾta tɾˈes?",
        "tʁwˈaz øʁˈo.",
    ]


@pytest.mark.parametrize("voice", ["es", "fr", "it", "pt-br"])
def test_a_given_pronunciation_keeps_its_trill_inside_a_sentence(voice):
    lexicon = Lexicon({"Xy": "/ˈrosa/"})
    (shown,) = preview("la Xy de Ana", voice, phoneme_ids(ID.values()), lexicon)
    assert " rˈosa d" in shown["phonemes"].replace("ð", "d")


def test_read_shows_a_language_whether_or_not_a_voice_speaks_it():
    shown = affetto("read", "--language", "es", "1 niño").stdout
    assert shown.split() == ["un", "niño.", "ˈun", "nˈiɲo."]
