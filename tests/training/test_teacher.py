"""The teacher's step, with the real Kokoro and a voice that is made up."""

import numpy as np
import pytest

from affetto_cli.main import main
from affetto_frontend.text.symbols import RISE
from affetto_training.corpus.layouts import list_corpus
from affetto_training.corpus.lessons import Lesson, lessons_in
from affetto_training.fastspeech.examples import prepare
from affetto_training.fastspeech.melodies import Melodies
from affetto_training.teacher import melody
from affetto_training.teacher.kokoro import phonemes_of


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


def test_teaching_resumes_and_gives_a_corpus(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path / "cache"))
    np.zeros((510, 256), np.float32).tofile(voice := tmp_path / "xx_plain.bin")
    (text := tmp_path / "lines.txt").write_text("Is it far?\nGo home.\nand then\nWe won.\n")
    folder = tmp_path / "corpus"
    command = ["teach", f"--output={folder}", f"--text={text}", f"--voice={voice}", "--render=1"]
    assert main([*command, "--sentences=2"]) == 0
    written = {path: path.stat().st_mtime_ns for path in folder.rglob("*.*")}
    assert main([*command, "--sentences=3"]) == 0
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert main([*command, "--sentences=4"]) == 2
    assert {Lesson.read(path).text for path in lessons_in(folder)} == {
        "Is it far?",
        "Go home.",
        "We won.",
    }
    corpus = prepare(list_corpus(folder))
    (example,) = corpus.examples
    assert corpus.inventory.voices == {"plain": 0}
    assert 0 < example.first_frame + example.counts.sum() <= len(example.clip.mel)
    assert len(Melodies(corpus)) == 3 - example.varied
    assert main([*command, "--sentences=3", "--render=2"]) == 0
    assert len(list_corpus(folder)) == 2
