"""The teacher's step, with the real Kokoro and a voice that is made up."""

import numpy as np
import pytest
import torch

from affetto_cli.main import main
from affetto_client import Audio
from affetto_frontend.text.symbols import RISE
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.mel import log_mel
from affetto_training.corpus.layouts import list_corpus
from affetto_training.corpus.lessons import Lesson, lessons_in
from affetto_training.corpus.phonemes import phonemes_of
from affetto_training.evaluation.judges import at_16k
from affetto_training.fastspeech.examples import prepare
from affetto_training.fastspeech.melodies import Melodies
from affetto_training.teacher import manner, melody
from affetto_training.teacher.kokoro import Kokoro, tokens
from affetto_training.teacher.performer import Line, Performer
from affetto_training.teacher.recipe import find_manners, give_lessons
from affetto_training.teacher.script import Task, write_script
from affetto_training.trainer import Budget, Trainer


@pytest.mark.parametrize(
    ("text", "rises"),
    [
        ("Is it ready?", True),
        ("You paid for it?", True),
        ("When you get there, will you call me?", True),
        ("Whatever happened to it, is it safe?", True),
        ("Where is it?", False),
        ("But who's there?", False),
        ("Tell me, how did you know?", False),
        ("What do you want, Tom?", False),
        ("It is ready.", False),
    ],
)
def test_only_a_question_that_asks_for_yes_or_no_rises(text, rises):
    (phonemes,) = phonemes_of(text)
    assert phonemes.endswith(RISE) == rises


def test_each_token_is_heard_in_the_time_of_the_one_before():
    symbols = ["", "s", "\u02c8", "a\u026a", " ", "n", ".", ""]
    lesson = Lesson("v", "", symbols, [19, 16, 16, 0, 0, 19, 10, 0], [200] * 160)
    phonemes, frames = lesson.timing()
    assert phonemes == "^s\u02c8a\u026a n.$"
    assert frames.tolist() == [25, 5, 0, 25, 25, 0, 4, 25, 16]


def test_a_rise_ends_high_and_spares_the_start_and_the_gaps():
    f0_hz = np.concatenate([np.full(30, 200), np.zeros(6), np.linspace(200, 150, 44), np.zeros(20)])
    symbols, edges = ["", "a", "\u02c8", "a", RISE, ""], np.array([0, 1, 24, 26, 40, 48, 50])
    risen = melody.with_rises(f0_hz.astype(np.float32), symbols, edges)
    np.testing.assert_allclose(risen[:36], f0_hz[:36])
    assert risen[77] > 260
    assert not risen[80:].any()


def test_a_melody_takes_the_plain_ones_range_before_it_is_shaped():
    swing = np.sin(np.linspace(0, 8 * np.pi, 120))
    plain, styled = (np.float32(hz * np.exp(x * swing)) for hz, x in ((100, 0.2), (170, 0.15)))
    shape = melody.Shape(height=12, spread=np.log(0.5), fall=0, accent=0)
    shaped = melody.shaped(styled, plain, np.zeros(120, bool), shape)
    np.testing.assert_allclose(shaped[2:-2], 200 * np.exp(0.1 * swing[2:-2]), rtol=0.01)


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    """Kokoro's own are not on the hub that tests reach. These give rough, noisy speech."""
    folder, random = tmp_path_factory.mktemp("voices"), np.random.default_rng(0)
    for number in range(8):
        np.float32(random.normal(0, 0.02, (4, 256))).tofile(
            folder / f"a{'fm'[number % 2]}_{number}.bin"
        )
    return sorted(map(str, folder.iterdir()))


def test_a_batch_in_pytorch_says_what_the_published_graph_does(voices):
    lines = [
        Line(voices[0], *tokens(phonemes_of(text)[0])) for text in ("Go on.", "We won at last.")
    ]
    performer = Performer(manner.voice_axes(voices), torch.device("cpu"))
    plain = torch.zeros(2, manner.SIZE)
    score, published = performer.plan(lines, plain), Kokoro().speak(lines[0].ids, voices[0])
    assert score.units[0].sum() * 600 == len(published)
    ours = performer.render(lines, plain, score)[0, : len(published)].numpy()
    ours, theirs = (log_mel(at_16k(Audio(x / x.std(), 24_000))) for x in (ours, published))
    assert np.abs(ours - theirs)[theirs > theirs.max() - 5].mean() < 0.5


def test_a_script_gives_each_voice_its_language_and_carries_short_lines(tmp_path):
    (english := tmp_path / "a.txt").write_text("We walked along the river until dark.\nGo home.\n")
    (spanish := tmp_path / "b.es.txt").write_text("Mañana iremos todos juntos al mercado.\n")
    tasks = write_script([english, spanish], ["af_one", "ef_two"], 4, 4)
    assert [task.text[:6] for task in tasks if task.line.voice == "ef_two"] == ["Mañana"] * 4
    line = [task.line for task in tasks if task.text == "Go home."][-1]
    assert "".join(line.symbols[line.carrier + 2 :]) == phonemes_of("Go home.")[0]
    with pytest.raises(InvalidArgumentError, match="whole sentence for ff_three"):
        write_script([english, spanish], ["ff_three"], 1, 1)


def test_teaching_resumes_and_gives_a_corpus(voices, tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path / "cache"))
    (text := tmp_path / "lines.txt").write_text("Is it far?\nGo home.\nand then\nGo on.\n")
    folder = tmp_path / "corpus"
    command = [
        "teach",
        f"--output={folder}",
        f"--text={text}",
        f"--voice={voices[0]}",
        "--render=1",
    ]
    assert main([*command, "--sentences=2"]) == 0
    written = {path: path.stat().st_mtime_ns for path in folder.rglob("*.*")}
    assert main([*command, "--sentences=3"]) == 0
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert {Lesson.read(path).text for path in lessons_in(folder)} == {
        "Is it far?",
        "Go home.",
        "Go on.",
    }
    corpus = prepare(list_corpus(folder))
    (example,) = corpus.examples
    assert corpus.inventory.voices == {"0": 0}
    assert 0 < example.first_frame + example.counts.sum() <= len(example.clip.mel)
    assert len(Melodies(corpus)) == 2
    assert main([*command, "--sentences=3", "--render=2"]) == 0
    assert len(list_corpus(folder)) == 2


def test_a_voice_plays_its_actors_emotion_and_whispers(voices, tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        "affetto_training.teacher.finding.ears.LAYERS", {"openai/whisper-tiny": (1,)}
    )
    monkeypatch.setattr("affetto_training.teacher.finding.audition.LINES", 1)
    monkeypatch.setattr("affetto_training.teacher.finding.audition.FREEDOMS", (1.0,))
    rows, times = ["path\temotion\ttext"], np.arange(16_000) / 16_000
    for emotion, hz in (("neutral", 125), ("gleeful", 250)):
        buzz = np.pad(np.float32(times * hz % 1 - 0.5) / 5, 2000)
        Audio(buzz, 16_000).save(tmp_path / f"{emotion}.wav")
        rows.append(f"{emotion}.wav\t{emotion}\tAh.")
    (tmp_path / "manifest.tsv").write_text("\n".join(rows))
    performer = Performer(manner.voice_axes(voices), torch.device("cpu"))
    task = Task(0, "Go on.", Line(voices[0], *tokens(phonemes_of("Go on.")[0])), True, "train")
    trainer = Trainer(tmp_path / "search", Budget(1, steps=1))
    manners = find_manners(trainer, performer, [task], [tmp_path])
    assert manners["gleeful"][voices[0]][manner.HEIGHT] == pytest.approx(0.6 * 12, abs=0.2)
    assert manners["gleeful"][voices[0]][manner.SOUND].any()
    names = "neutral", "gleeful", "whisper"
    monkeypatch.setattr(Task, "cast", lambda task, _: (names[task.number], task.number / 2, False))
    tasks = [task._replace(number=number) for number in range(3)]
    give_lessons(tmp_path / "taught", performer, tasks, manners, 1)
    plain, gleeful, whisper = prepare(list_corpus(tmp_path / "taught")).examples
    assert (plain.strength, gleeful.strength, whisper.strength) == (0, 0.5, 1)
    rise = np.log2(np.median(gleeful.clip.f0_hz) / np.median(plain.clip.f0_hz)) * 12
    assert rise == pytest.approx(3.6, abs=1)
    low = [np.exp(np.float32(e.clip.mel)).mean(axis=0) for e in (whisper, plain)]
    assert low[0][:5].sum() / low[0].sum() < 0.3 * low[1][:5].sum() / low[1].sum()
    assert not whisper.clip.voiced.any()
