"""Tables and books as people save them, a batch's columns, and a file's loudness and bitrate."""

import csv
import datetime
import io
import os
import random
import re
import shutil
import subprocess
import zipfile

import av
import numpy as np
import openpyxl
import pytest
from helpers import SENTENCE, affetto, serving

from affetto_cli.main import main
from affetto_client import Audio, InvalidArgumentError
from affetto_frontend.audio.voices import Voice
from affetto_spec.shared import timbre
from affetto_spec.tables import read_table

ROWS = [["Text", "Volume (dB)"], ["It\u2019s a trap\u2026 said Zoë, “twice”", "-3"], ["7", "0.5"]]
READ = [{"text": text, "volume_db": volume} for text, volume in ROWS[1:]]
BOOK = "The café closed at nine \u2013 we went home."


@pytest.fixture
def run(server, tmp_path, monkeypatch, capsys, caplog):
    """Runs a command in this process, and returns its status and what it reported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, url=server.url):
        caplog.clear()
        status = main([*map(str, arguments), f"--url={url}"])
        return status, caplog.text + capsys.readouterr().err

    return run


def samples(path):
    return Audio.decode(path.read_bytes(), 24000, "it", 600).samples


def delimited(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "mac-roman", "utf-16", "utf-16-be"])
def test_a_table_reads_alike_in_every_encoding(tmp_path, encoding):
    (path := tmp_path / "table.csv").write_bytes(delimited(ROWS, ";").encode(encoding))
    assert list(read_table(path, ["text"])) == READ


def test_any_cells_survive_a_round_trip(tmp_path):
    generator, path = random.Random(0), tmp_path / "table.csv"
    for _ in range(200):
        cells = ["a" + "".join(generator.choices('b é,;|\t\n"', k=6)) + "z" for _ in range(4)]
        text = delimited([["word", "sound"], cells[:2], cells[2:]], generator.choice(",;\t"))
        path.write_bytes(text.encode(generator.choice(["utf-8", "utf-16", "utf-16-le"])))
        rows = read_table(path, ["word", "sound"])
        assert [cell for row in rows for cell in row.values()] == cells


def test_a_workbook_gives_every_shown_sheet_that_has_the_header(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Some notes"])
    sheets = {
        "One": [["A title"], [], ROWS[0], [ROWS[1][0], -3], [7, 0.1 + 0.4]],
        "Old": [["text"], ["Dropped"]],
        "Two": [["text"], [datetime.time(15, 30)], ["#REF!"]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    book.save(path := tmp_path / "table.XLSX")
    *rows, broken = read_table(path, ["text"], lenient=True)
    assert rows == [*READ, {"text": "15:30"}]
    assert rows[0].where.endswith("sheet 'One' row 4")
    assert "#REF!" in broken.problem


def word_document():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "<w:document/>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", word_document(), "kind DOCX"),
        ("a.csv", b"{\\rtf1 text}", "kind RTF"),
        ("a.csv", bytes(range(256)), "binary"),
        ("a.xlsx", b"text\nHi\n", "not a workbook"),
    ],
    ids=["docx", "rtf", "binary", "xlsx"],
)
def test_another_kind_of_file_is_named(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InvalidArgumentError, match=cause):
        list(read_table(tmp_path / name, ["text"]))


def test_read_takes_unmarked_utf16_in_an_ascii_locale():
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = affetto("read", "-", stdin=BOOK.encode("utf-16-le"), env=locale)
    assert "closed at nine" in done.stdout
    assert "nˈaɪn" in done.stdout


def test_say_reads_the_file_that_it_is_given(run, tmp_path):
    (tmp_path / "my book.txt").write_bytes(BOOK.encode("cp1252"))
    for text, output in (("my book.txt", "file.wav"), (BOOK, "typed.wav")):
        assert run("say", text, "-o", output, "--voice=emma", "--seed=1")[0] == 0
    assert (tmp_path / "file.wav").read_bytes() == (tmp_path / "typed.wav").read_bytes()
    assert run("say", "Open notes.txt", "-o", "out.wav")[0] == 0
    for name in ("book.pdf", "keys.csv"):
        (tmp_path / name).touch()
    for name, cause in (("bok.txt", "no file"), ("book.pdf", "PDF"), ("keys.csv", "--batch")):
        status, error = run("say", name, "-o", "out.wav")
        assert (status, cause in error) == (2, True)


def test_no_command_overwrites_a_recording_that_it_reads(run, recording, tmp_path):
    (tmp_path / "x.wav").write_bytes(recording)
    (tmp_path / "link.wav").symlink_to("x.wav")
    for command in (["convert", "x.wav"], ["say", "Hi", "--reference=x.wav"]):
        assert "would overwrite x.wav" in run(*command, "-o", "link.wav")[1]
    assert (tmp_path / "x.wav").read_bytes() == recording


def test_serves_help_has_the_ports_and_the_models(capsys):
    with pytest.raises(SystemExit):
        main(["serve", "--help"])
    shown = capsys.readouterr().out
    assert all(word in shown for word in ("8001", "8002", "8080", "emoq_tts", "dualvc"))


def test_each_option_is_a_column_and_others_are_named(run, tmp_path):
    cells = {
        "model": "emoq_tts",
        "voice": "Eric.angry",
        "intensity": "0,25",
        "speed": "1,5",
        "seed": "7.0",
        "Volume dB": "\u22126",
        "output-rate": "32000",
        "bitrate": "96k",
        "lexicon": "words.csv",
        "subtitles": "a.vtt",
        "Notes": "Retake",
    }
    rows = [["text", "output", *cells], ["Get down, Nguyen!", "a.mp3", *cells.values()]]
    (folder := tmp_path / "script").mkdir()
    (folder / "words.csv").write_text("word,pronunciation\nNguyen,win\n")
    (folder / "lines.csv").write_text(delimited([*rows, ["Go.", "b", "", "", "", "fast"]], ";"))
    status, report = run("say", "--batch=script/lines.csv", "--speed=0.5", "--emotion=sad")
    assert status == 1
    assert "Ignoring 'notes';" in report
    assert "line 3: speed: 'fast' is not a number" in report
    typed = (
        "--voice=eric --emotion=angry --intensity=0.25 --speed=1.5 --seed=7 --volume-db=-6 "
        "--output-rate=32000 --bitrate=96 --lexicon=script/words.csv --subtitles=c.vtt"
    )
    assert run("say", rows[1][0], "-o", "c.mp3", "--model=emoq_tts", *typed.split())[0] == 0
    for suffix in ("mp3", "vtt"):
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"c.{suffix}").read_bytes()


def test_a_batch_remakes_the_rows_of_a_voice_that_was_replaced(run, tmp_path):
    (tmp_path / "lines.csv").write_text("text,voice,output\nHello.,Anna,a\nHello.,emma,b\n")
    made = []
    for pitch_hz in (180, 240):
        Voice("heart", pitch_hz, timbre.UNCHANGED).save(tmp_path / "Anna.safetensors")
        with serving("--models=emoq_tts", f"--voices={tmp_path}") as served:
            assert run("say", "--batch=lines.csv", url=served.url)[0] == 0
        made.append([(tmp_path / name).stat().st_mtime_ns for name in ("a.wav", "b.wav")])
    assert [before == after for before, after in zip(*made, strict=True)] == [False, True]


def metered(path, *told):
    """The integrated loudness and the true peak, by the `ffmpeg` program."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not on the PATH")
    command = ["ffmpeg", "-nostats", *told, "-i", path, "-af", "ebur128=peak=true", "-f", "null"]
    summary = subprocess.run([*command, "-"], capture_output=True, text=True, check=True).stderr
    return [float(re.findall(rf"{name}: +(\S+)", summary)[-1]) for name in (" I", "Peak")]


@pytest.fixture(scope="module")
def chapter(client):
    styles = ("emma", "sad"), ("eric", "angry"), ("heart", "neutral")
    return Audio.join(
        client.synthesize(SENTENCE, model="emoq_tts", voice=voice, emotion=emotion, seed=0)
        for voice, emotion in styles
    )


@pytest.mark.parametrize(
    ("name", "lufs", "ceiling"),
    [
        ("a.wav", -35, None),
        ("a.flac", -11, -1),
        ("a.m4a", -16, -1.5),
        ("a.opus", -14, None),
        ("a.ulaw", -16, -3),
    ],
)
def test_a_file_has_the_loudness_asked_for_under_its_ceiling(
    chapter, tmp_path, name, lufs, ceiling
):
    chapter.save(tmp_path / name, loudness=lufs, true_peak=ceiling)
    loudness, peak = metered(tmp_path / name, *["-f", "mulaw", "-ar", "8000"] * ("ulaw" in name))
    assert loudness == pytest.approx(lufs, abs=0.5)
    assert peak <= (ceiling or -1)


def test_a_chapter_meets_an_audiobooks_norms(run, tmp_path):
    options = "--voice=emma", "--loudness=-20", "--true-peak=-3", "--bitrate=192"
    assert run("say", f"{SENTENCE} " * 3, "-o", "a.mp3", *options)[0] == 0
    loudness, peak = metered(tmp_path / "a.mp3")
    assert (loudness, peak <= -3) == (pytest.approx(-20, abs=0.5), True)
    with av.open(tmp_path / "a.mp3") as file:
        assert (file.streams[0].rate, file.streams[0].bit_rate) == (44100, 192_000)


def test_levelling_keeps_the_timing_and_takes_silence_and_a_short_word(chapter, tmp_path):
    chapter.save(path := tmp_path / "a.wav", loudness=-30)
    assert np.corrcoef(samples(path), chapter.samples)[0, 1] > 0.999
    Audio(np.zeros(2400, np.float32), 24000).save(path, loudness=-16)
    assert not samples(path).any()
    Audio(word := chapter.samples[12_000:18_000], 24000).save(path, loudness=-16)
    assert samples(path).std() > 2 * word.std()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o a.wav --bitrate=128", "no bitrate"),
        ("-o a.mp3 --bitrate=100", "96, 112"),
        ("-o a.mp3 --bitrate=192 --output-rate=24000", "at 24000 Hz"),
        ("-o a.wav --loudness=16", "-40 to -11"),
        ("-o a.wav --loudness=nan", "-40 to -11"),
        ("-o a.wav --true-peak=-3", "for a loudness"),
        ("-o a.wav --loudness=-16 --volume-db=3", "give one"),
        ("-o - --loudness=-16", "need a file"),
    ],
)
def test_a_level_or_bitrate_that_cannot_be_had_is_refused(run, options, cause):
    status, error = run("say", "Hi", *options.split())
    assert (status, cause in error) == (2, True)


def test_a_long_book_changes_its_voice_and_emotion_by_ssml(run, tmp_path):
    notes = f"<!-- {'Not to be read. ' * 300}-->"
    turns = [f'<voice name="{name}">{SENTENCE}</voice>{notes}' for name in ("emma", "eric.angry")]
    (tmp_path / "book.ssml").write_text(f"<speak>{notes}{''.join(turns)}</speak>", "utf-16")
    assert run("say", "book.ssml", "-o", "book.wav", "--subtitles=book.srt")[0] == 0
    assert (tmp_path / "book.srt").read_text().count("ferry") == 2
    first, second = np.array_split(samples(tmp_path / "book.wav"), 2)
    assert second.std() > 1.3 * first.std()
