"""The wheel outside the checkout, a pipeline added to it, and the shape of the tree."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest
import requests
import torch
from helpers import SENTENCE, assert_same, serving

from affetto_client import Audio
from affetto_models.checkpoint import save_checkpoint
from affetto_models.config import Config
from affetto_spec.pipelines import PIPELINES

ROOT, TOY = Path(__file__).parents[2], Path(__file__).parent / "toy"


@pytest.fixture(scope="module")
def venv(server, tmp_path_factory):
    """The new environment borrows this one's dependencies, but not its editable install."""
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", venv / "bin/python"]
    subprocess.run([*pip, "install", "--no-deps", ROOT], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return venv / "bin/affetto", site


def test_a_wheel_speaks_outside_the_checkout(venv, tmp_path):
    command, site = venv
    arguments = "say", SENTENCE, "--emotion=happy", "-o", "out.wav"
    subprocess.run([command, *arguments], cwd=tmp_path, check=True, timeout=200)
    for name in ("server/gateway/page/page.js", "kernels/csrc/gated_attention.cu"):
        assert (site / f"affetto_{name}").is_file()
    assert 2.3 < Audio.decode((tmp_path / "out.wav").read_bytes(), 24000, "it", 9).seconds < 4.7


def test_a_sixth_pipeline_needs_only_files_of_its_own(venv, recording, tmp_path):
    command, site = venv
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
    assert naming == ["openai.py"]
