"""The wheel outside the checkout, a pipeline added to it, and the shape of the tree."""

import os
import re
import secrets
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import requests
import riva.client
import torch
from helpers import SENTENCE, assert_same, serving
from image import build_image

from affetto_client import Audio, Client
from affetto_models.checkpoint import save_checkpoint
from affetto_models.config import Config
from affetto_models.shared.vocoder.model import SIZES, Vocoder
from affetto_spec.pipelines import PIPELINES, SPEAKING

ROOT, TOY = Path(__file__).parents[2], Path(__file__).parent / "toy"


@pytest.fixture(scope="module")
def image(server, tmp_path_factory):
    return build_image(ROOT / "deploy/docker/cpu.Dockerfile", tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="module")
def venv(image):
    """A new environment with the wheel and its `[server]` extra."""
    return image.site.parents[2] / "bin/affetto", image.site


def test_the_cpu_image_serves_with_torch_absent_and_the_network_off(image, recording):
    assert not [name for name in ("torch", "transformers") if (image.site / name).exists()]
    offline = image.environment | {"OFFLINE": "1"}
    prepare = ["affetto", "cache", "prepare", "--models=dualvc"]
    refused = subprocess.run(prepare, env=os.environ | offline, capture_output=True, text=True)
    assert "cannot download silero-vad" in refused.stderr

    program, verb, *options = image.command
    assert verb == "serve"
    token = secrets.token_hex(16)
    with (
        serving(
            *options, "--host=127.0.0.1", command=[program], AFFETTO_TOKEN=token, **offline
        ) as served,
        Client(served.url, token=token) as client,
    ):
        made = [client.synthesize(SENTENCE, model=name) for name in SPEAKING]
        made.append(client.synthesize(SENTENCE, model="diemo_tts", reference=recording))
        made += [
            client.convert(recording),
            client.convert(recording, model="diff_emotion_vc", emotion="sad"),
        ]
        key = {"authorization": f"Bearer {token}"}
        asked = {"model": "tts-1", "voice": "alloy", "input": SENTENCE}
        mp3 = requests.post(f"{served.gateway}/v1/audio/speech", json=asked, headers=key).content
        made.append(Audio.decode(mp3, 24000, "it", 9))
        auth = riva.client.Auth(uri=f"127.0.0.1:{served.riva_port}", metadata_args=key.items())
        pcm = riva.client.SpeechSynthesisService(auth).synthesize(SENTENCE).audio
    assert min(audio.samples.std() for audio in made) > 0.005
    assert np.frombuffer(pcm, np.int16).std() > 0.005 * 2**15


def test_what_needs_torch_names_the_extra(venv, recording, tmp_path):
    (tmp_path / "in.wav").write_bytes(recording)
    config = SIZES["compact"].model_copy(update={"width": 16})
    Vocoder(config).save(tmp_path / "small.safetensors")
    other = "say", "Hello.", "--model=emoq_tts", "--checkpoint=small.safetensors", "-o", "out.wav"
    for arguments in (other, ("clone", "in.wav", "-o", "anna.safetensors")):
        done = subprocess.run([venv[0], *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 1
        assert done.stderr.endswith("install Affetto with its [export] extra\n")


def test_a_wheel_speaks_outside_the_checkout(venv, tmp_path):
    command, site = venv
    arguments = "say", SENTENCE, "--emotion=happy", "-o", "out.wav"
    subprocess.run([command, *arguments], cwd=tmp_path, check=True, timeout=200)
    for name in ("server/gateway/page/page.js", "kernels/csrc/gated_attention.cu"):
        assert (site / f"affetto_{name}").is_file()
    assert 2.3 < Audio.decode((tmp_path / "out.wav").read_bytes(), 24000, "it", 9).seconds < 4.7


def test_a_sixth_pipeline_needs_only_files_of_its_own(venv, recording, tmp_path, request):
    command, site = venv
    (with_torch := site / "everything.pth").write_text(str(Path(torch.__file__).parents[1]))
    request.addfinalizer(with_torch.unlink)
    for package in ("spec", "export", "server"):
        shutil.copy(TOY / f"{package}.py", site / f"affetto_{package}/pipelines/dualvc2.py")
    weights = site / "affetto_models/weights/dualvc2.safetensors"
    save_checkpoint(weights, "dualvc2", Config(), {"factor": torch.tensor([0.25])})
    for like, name in (("dualvc", "dualvc2"), ("hifigan", "dualvc2_gain")):
        folder = shutil.copytree(
            site / "affetto_repository" / like, site / "affetto_repository" / name
        )
        config = folder / "config.pbtxt"
        config.write_text(config.read_text().replace(f'"{like}"', f'"{name}"'))

    (tmp_path / "in.wav").write_bytes(recording)
    with serving("--models=dualvc2", command=[command]) as served:
        arguments = "convert", "in.wav", "-o", "out.wav", "--voice=softer", f"--url={served.url}"
        subprocess.run([command, *arguments], cwd=tmp_path, check=True)
        form = {"files": {"file": recording}, "data": {"voice": "softer"}}
        answer = requests.post(f"{served.gateway}/v1/audio/conversions", **form)
    source = Audio.decode(recording, 16000, "it", 10).samples
    for result in (answer.content, (tmp_path / "out.wav").read_bytes()):
        assert_same(Audio.decode(result, 16000, "it", 10).samples, source / 4)


def test_folders_stay_small_and_callers_name_no_pipeline():
    modules = [*ROOT.glob("*/affetto_*/**/*.py"), *ROOT.glob("tests/**/*.py")]
    assert max(Counter(path.parent for path in modules).values()) <= 14
    callers = [*ROOT.glob("cli/*/*.py"), *ROOT.glob("server/*/gateway/**/*.[pjh][yst]*")]
    texts = {path.name: path.read_text() for path in callers if path.suffix != ".pyc"}
    naming = [name for name, text in texts.items() if re.search("|".join(PIPELINES), text)]
    assert naming == []
