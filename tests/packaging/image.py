"""A Dockerfile's own commands, run in a folder with no Docker.

Two things differ from a real build. The accounts are not made. And a new environment first gets
links to the installed packages that `[server]` brings, so that pip has nothing to download.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
OFFLINE = """
import os, sys

def refuse(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in (None, "127.0.0.1", "localhost"):
        raise OSError("the network is off")

if "OFFLINE" in os.environ:
    sys.addaudithook(refuse)
"""


@dataclass(frozen=True)
class Image:
    site: Path
    command: list[str]
    environment: dict[str, str]


def needed_by(requirements, extras, found):
    """The installed distributions that these requirements bring."""
    for wanted in map(Requirement, requirements or ()):
        marker, key = wanted.marker, (wanted.name, *wanted.extras)
        if key not in found and (not marker or any(marker.evaluate({"extra": e}) for e in extras)):
            found[key] = distribution(wanted.name)
            needed_by(found[key].requires, ("", *wanted.extras), found)
    return found.values()


def link_packages(site):
    """File by file, so that nothing done to the new environment can change this one."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["server"]
    for package in needed_by(wanted, ("",), {}):
        for file in package.files:
            if file.parts[0] != ".." and not os.path.lexists(link := site / file):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(package.locate_file(file))


def copy_context(target):
    """`.dockerignore` leaves out everything, and then names what to keep."""
    for pattern in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        for path in ROOT.glob(pattern):
            (copy := target / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)


def build_image(dockerfile, folder):
    text = re.sub(r"(?<![\w/])/(opt|source)\b", rf"{folder}/\1", dockerfile.read_text())
    (tools := folder / "bin").mkdir()
    (tools / "python").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    (tools / "python").chmod(0o755)
    base = {"PATH": f"{tools}:{os.defpath}", "PYTHONPATH": ""}
    environment, command, site = base, [], None
    for word, rest in re.findall(r"^([A-Z]+) (.+)", text.replace("\\\n", ""), re.MULTILINE):
        if word == "FROM":
            environment = dict(base)
            shutil.rmtree(folder / "source", ignore_errors=True)
        elif word == "COPY" and rest.startswith(". "):
            copy_context(Path(rest.split()[-1]))
        elif word == "ENV":
            environment |= (x.split("=") for x in rest.replace("$PATH", base["PATH"]).split())
        elif word in ("ENTRYPOINT", "CMD"):
            command += json.loads(rest)
        elif word == "RUN" and not rest.startswith("useradd"):
            subprocess.run(rest, shell=True, check=True, env=os.environ | environment)
            if not site and (site := next(folder.glob("opt/*/lib/*/site-packages"), None)):
                link_packages(site)
                (site / "sitecustomize.py").write_text(OFFLINE)
    # The last stage has none of the caches that the build filled.
    caches = {"AFFETTO_CACHE": str(folder / "cache"), "HF_HUB_CACHE": str(folder / "hub")}
    return Image(site, command, environment | caches)
