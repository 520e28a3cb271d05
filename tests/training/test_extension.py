"""`--only-emotions` gives a checkpoint an emotion, and changes nothing else."""

import torch
from helpers import SENTENCE

from affetto_cli.main import main
from affetto_models.catalogue import bundled
from affetto_models.pipelines.emoq_tts.model import EmoqTts
from affetto_training.evaluation import prosody


def said(model, name):
    ids, mask, speaker = torch.arange(14, 34)[None], torch.ones(1, 20, 1), torch.tensor([0])
    emotion = torch.tensor([model.config.inventory.emotions.index(name)])
    text, renderer = model.backbone.encode(ids, mask), model.emotion_renderer
    vectors = renderer(emotion, renderer.predict(text, mask, emotion))
    hidden, variances = model.backbone.adapt(text, mask, speaker, vectors)
    return torch.cat([hidden[..., : text.shape[2]], variances.pitch], dim=2)


def test_an_emotion_is_added_under_any_name(client, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path / "cache"))
    rows = ["path\tspeaker\temotion\ttext"]
    for name, emotion in (("neutral", "neutral"), ("gleeful", "happy")):
        audio = client.synthesize(SENTENCE, model="emoq_tts", voice="slt", emotion=emotion, seed=0)
        audio.save(tmp_path / f"{name}.wav")
        rows.append(f"{name}.wav\tarctic_slt\t{name}\t{SENTENCE}")
    (tmp_path / "manifest.tsv").write_text("\n".join(rows))
    command = ["train", "emoq_tts", f"--corpus={tmp_path}", f"--run={tmp_path}", "--only-emotions"]
    assert main(command) == 2
    assert "--init" in capsys.readouterr().err
    assert main([*command, f"--init={bundled('emoq_tts')}", "--steps=30"]) == 0
    old, new = map(EmoqTts.load, (bundled("emoq_tts"), tmp_path / "emoq_tts.safetensors"))
    for name in old.config.inventory.emotions:
        torch.testing.assert_close(said(new, name), said(old, name), atol=1e-4, rtol=0)
    assert (said(new, "gleeful") - said(new, "neutral"))[..., -2:].mean() > 0.1


def test_the_bundled_whisper_has_little_voice_and_calm_and_surprise_move_the_pitch(client, judges):
    def said_by_all(text=SENTENCE, **options):
        return [
            client.synthesize(text, voice=v, seed=0, **options) for v in ("heart", "eric", "slt")
        ]

    neutral, whispers = said_by_all(), said_by_all(emotion="whisper")
    assert prosody.voiced_share(whispers) < 0.4 * prosody.voiced_share(neutral)
    assert judges.wer_percent([SENTENCE] * 3, whispers) < 10
    marked = f'<speak><amazon:effect name="whispered">{SENTENCE}</amazon:effect></speak>'
    assert prosody.voiced_share(said_by_all(marked)) < 0.4 * prosody.voiced_share(neutral)
    assert prosody.against(said_by_all(emotion="calm"), neutral).energy_db < -1
    assert prosody.against(said_by_all(emotion="surprised"), neutral).pitch_semitones > 2
