import numpy as np
import pytest

from affetto_client import InvalidArgumentError
from affetto_training.corpus.alignment import align, viterbi
from affetto_training.corpus.features import Clip
from affetto_training.corpus.layouts import Recording, list_corpus
from affetto_training.corpus.phonemes import ID
from affetto_training.prompts import read_prompts


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"metadata.csv": 'a|"No. 1|"Number one\n', "wavs/a.wav": ""},
            ("me", '"Number one', "neutral"),
        ),
        (
            {"dev/19/7/19-7.trans.txt": "19-7-0 IT IS\n", "dev/19/7/19-7-0.flac": ""},
            ("19", "IT IS", "neutral"),
        ),
        ({"AudioWAV/1001_TSI_ANG_XX.wav": ""}, ("1001", "The surface is slick.", "angry")),
        (
            {
                "0011/0011.txt": "0011_000351\tThe nine eggs.\tAngry\r\n".encode("utf-16"),
                "0011/Angry/train/0011_000351.wav": "",
                "0001/0001.txt": "0001_000001\tMandarin\tx\n",
                "0001/Neutral/0001_000001.wav": "",
            },
            ("0011", "The nine eggs.", "angry"),
        ),
    ],
    ids=["LJ Speech", "LibriSpeech", "CREMA-D", "ESD"],
)
def test_published_layouts(tmp_path, files, expected):
    (recording,) = list_corpus(lay_out(tmp_path / "me", files))
    assert (recording.speaker, recording.text, recording.emotion) == expected


@pytest.mark.parametrize(
    "manifest",
    [
        'path\ttext\temotion\nx/a.wav\tSay "hi", Al\tsad\n',
        '\ufeffPath\tText \tEmotion\t\r\n\t\t\r\nx\\a.wav\t"Say ""hi"", Al"\t Sad\t\r\n\r\n',
        'emotion\tnotes\ttext\tpath\rsad\t\tSay "hi", Al\tx/a.wav',
        'My corpus;;\n\npath;text;emotion\nx/a.wav;"Say ""hi"", Al";sad\n',
        'path, text, emotion\nx/a.wav, "Say ""hi"", Al", sad\n',
    ],
)
def test_a_manifest_as_spreadsheets_save_it(tmp_path, manifest):
    (recording,) = list_corpus(lay_out(tmp_path, {"manifest.tsv": manifest, "x/a.wav": ""}))
    assert (recording.text, recording.emotion) == ('Say "hi", Al', "sad")


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("file,text\na.wav,Hi\n", "needs a header"),
        ("path\ttext\na.wav\n", "line 2 has no text"),
        ("path\ttext\na.wav\tHi\tthere\n", "line 2 has more columns"),
        ("path\ttext\nb.wav\tHi\n", "b.wav"),
        ("path\ttext\tsplit\na.wav\tHi\ttest\n", "split is train"),
        (b"%PDF-1.4 path text", "kind PDF"),
    ],
)
def test_a_broken_manifest_is_named(tmp_path, manifest, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        list_corpus(lay_out(tmp_path, {"manifest.tsv": manifest, "a.wav": ""}))


def test_prompts_take_the_last_field(tmp_path):
    lay_out(tmp_path, {"lines": "\ufeffOne.\r\n\r\nid\tTwo.\t\nid|3|Three.\n"})
    assert read_prompts(tmp_path / "lines") == ["One.", "Two.", "Three."]


@pytest.mark.parametrize(
    ("frames", "counts"),
    [("--aab-cc-", [2, 2, 0, 1, 1, 2, 1]), ("abc", [0, 1, 0, 1, 0, 1, 0]), ("ab", [0] * 7)],
)
def test_viterbi_skips_only_optional_states(frames, counts):
    states = np.array(list("-a-b-c-"))
    scores = (np.array(list(frames))[:, None] == states).astype(np.float32)
    assert viterbi(scores, states == "-").tolist() == counts


def test_the_aligner_finds_made_up_sounds_and_squeezes_none(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFETTO_CACHE", str(tmp_path))
    (path := tmp_path / "clip").touch()
    random, sounds = np.random.default_rng(0), [ID[symbol] for symbol in "aeioumnstk"]
    spectra, clips, transcripts, lengths = random.normal(size=(256, 80)), [], [], []
    for _ in range(120):
        transcripts.append(ids := np.array([ID["^"], *random.permutation(sounds), ID["$"]]))
        lengths.append(counts := random.integers(3, 10, len(ids)))
        frames = np.where(np.isin(ids, sounds), ids, 0).repeat(counts)
        mel = np.float16(spectra[frames] + random.normal(size=(len(frames), 80)))
        clips.append(Clip(Recording(path, "one", ""), None, mel, None, frames > 0))
    found = np.array(align(clips, transcripts))
    assert found[:, 1:-1].min() >= 2
    assert np.abs(found.cumsum(axis=1) - np.cumsum(lengths, axis=1)).mean() < 0.7
