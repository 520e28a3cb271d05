"""The bundled voices of Spanish, French, Italian and Portuguese, through the real server."""

import pytest

from affetto_training.evaluation import prosody

SENTENCES = {
    "es": ("dora", "El tren de la mañana sale de la estación con mucha gente."),
    "fr": ("siwis", "Le train du matin quitte la gare avec beaucoup de monde."),
    "it": ("sara", "Il treno del mattino parte dalla stazione con molta gente."),
    "pt": ("alex", "O trem da manhã sai da estação com muita gente."),
}


@pytest.mark.parametrize("model", ["emoq_tts", "diemo_tts"])
@pytest.mark.parametrize("language", SENTENCES)
def test_a_text_finds_its_voice_and_is_understood(client, judges, model, language):
    voice, text = SENTENCES[language]
    found, named = (client.synthesize(text, model=model, seed=0, voice=v) for v in (None, voice))
    assert (found.language, found.samples.tobytes()) == (language, named.samples.tobytes())
    assert judges.in_language(language).wer_percent([text], [found]) < 30


@pytest.mark.parametrize("model", ["emoq_tts", "diemo_tts"])
def test_they_have_the_emotions(client, model):
    neutral, happy, sad, whisper = (
        [
            client.synthesize(text, model=model, emotion=name, seed=0)
            for _, text in SENTENCES.values()
        ]
        for name in ("neutral", "happy", "sad", "whisper")
    )
    assert prosody.against(happy, neutral).pitch_semitones > 2
    assert prosody.against(sad, neutral).energy_db < 0
    assert prosody.voiced_share(whisper) < 0.4 * prosody.voiced_share(neutral)
