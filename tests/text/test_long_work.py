"""`affetto read`, books, batches and text on a pipe."""

import json
import re
import subprocess

import pytest
from helpers import AFFETTO, SENTENCE, affetto

from affetto_cli.targets import fill_repository
from affetto_client import Audio, InvalidArgumentError


def seconds(path):
    return Audio.decode(path.read_bytes(), 16000, "it", 2000).seconds


def test_read_needs_no_server_and_gives_a_line_for_each_text():
    done = affetto("read", "-", "--json", "--lines", stdin=b"Pay $2. Go!\r\n...\nHi\n")
    first, refused, _ = map(json.loads, done.stdout.splitlines())
    assert [sentence["words"] for sentence in first["sentences"]] == ["Pay two dollars.", "Go!"]
    assert first["sentences"][0]["phonemes"] == "pˈeɪ tˈuː dˈɑːlɚz."
    assert "punctuation" in refused["error"]
    assert affetto("read", "...").returncode == 2


def test_a_server_refuses_a_lexicon_that_its_models_cannot_say(tmp_path):
    (tmp_path / "names.csv").write_text("word,pronunciation\nAnn,/æn/\nWu,/w\u4f60/\n")
    (tmp_path / "models").mkdir()
    with pytest.raises(InvalidArgumentError, match=r"emoq_tts.*names.csv.*3.*phoneme '\u4f60'"):
        fill_repository(tmp_path / "models", ["emoq_tts"], [], lexicon=tmp_path / "names.csv")


def test_a_book_is_one_file_with_continuous_subtitles(server, tmp_path):
    book = "".join(f"\u201cPart {n} is done.\u201d {SENTENCE}\n\n" for n in range(130))
    options = "--voice=emma", "--speed=3", "--subtitles=out.srt", f"--url={server.url}"
    done = affetto("say", "-", "-o", "out.flac", *options, stdin=book.encode(), cwd=tmp_path)
    assert len(book) > 10_000
    assert done.returncode == 0, done.stderr
    cues = [cue.split("\n") for cue in (tmp_path / "out.srt").read_text().strip().split("\n\n")]
    assert " ".join(cue[2] for cue in cues).split() == book.split()
    assert sum(cue[2].endswith("done.\u201d") for cue in cues) == 130
    times = [re.split("[:,]", time) for cue in cues for time in cue[1].split(" --> ")]
    assert times == sorted(times)
    assert 0 <= seconds(tmp_path / "out.flac") - 60 * int(times[-1][1]) - int(times[-1][2]) < 2


def test_a_batch_names_the_rows_that_failed_and_resumes(server, tmp_path):
    table = tmp_path / "lines.csv"
    rows = "Text;Voice;Emotion;Output", '"Go; now.";Eric;sad;a.wav', "Hi;nobody;;b", "No;;;../c.wav"
    table.write_text("\r\n".join(["Act one;;;", *rows, "Yes;;;in/d.mp3", "Again;;;a.wav"]))

    def run():
        return affetto("say", f"--batch={table}", "-o", tmp_path / "out", f"--url={server.url}")

    assert "3 of 5 rows failed, on lines 4, 5, 7" in run().stderr
    made_at = (tmp_path / "out/a.wav").stat().st_mtime_ns
    first = (tmp_path / "out/in/d.mp3").read_bytes()
    table.write_text("\n".join([*rows[:2], "Hi;emma;;b", "Yes indeed;;;in/d.mp3"]))
    assert run().returncode == 0
    assert (tmp_path / "out/a.wav").stat().st_mtime_ns == made_at
    assert (tmp_path / "out/in/d.mp3").read_bytes() != first
    assert seconds(tmp_path / "out/b.wav") > 0.2
    assert not (tmp_path / "c.wav").exists()


def test_speech_starts_before_a_pipe_has_ended(server):
    command = [*AFFETTO, "say", "-", "-o", "-", "--voice=heart", f"--url={server.url}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(f"{SENTENCE} It cost $7.".encode())
        process.stdin.flush()
        assert len(process.stdout.read(48_000)) == 48_000
        rest = process.communicate(b"50 in all.", timeout=60)[0]
    assert process.returncode == 0
    assert len(rest) > 3 * 48_000
