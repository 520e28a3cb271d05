import pytest

from affetto_spec.languages import LANGUAGES


@pytest.mark.parametrize(
    ("code", "text", "rises"),
    [
        ("en", "Is it far? And where is it, Tom?", [True, False]),
        ("en", "When you called, was she at home?", [True]),
        ("es", "¿Sabes dónde vive? ¿De dónde eres, Ana?", [True, False]),
        ("es", "Y tú ¿qué opinas?", [False]),
        ("es", "¿Que no viene?", [True]),
        ("fr", "Est-ce qu'il pleut ? Qu'est-ce qu'il veut ?", [True, False]),
        ("fr", "Quelqu'un a appelé ? D'où venez-vous ?", [True, False]),
        ("it", "Dov'è la stazione? Chiami tu?", [False, True]),
        ("pt", "O que você quer? O quarto é grande?", [False, True]),
    ],
)
def test_only_a_question_for_yes_or_no_rises(code, text, rises):
    assert list(LANGUAGES[code].rises(text)) == rises
