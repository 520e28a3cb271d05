import re
import shlex
import subprocess
from pathlib import Path

import pytest
from helpers import AFFETTO

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language, server):
    text = (ROOT / page).read_text().replace("127.0.0.1:8001", server.url)
    text = text.replace("127.0.0.1:8080", f"127.0.0.1:{server.gateway_port}")
    text = text.replace("127.0.0.1:50051", f"127.0.0.1:{server.riva_port}")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/gateway.md", "docs/agents.md"])
def test_python_examples_run(server, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in examples(page, "python", server):
        exec(code, {})
    assert max(saved.stat().st_size for saved in tmp_path.iterdir()) > 5000


@pytest.mark.parametrize(
    "page", ["README.md", "docs/command-line.md", "docs/text.md", "docs/gateway.md"]
)
def test_commands_that_make_audio_run(server, page, tmp_path):
    (tmp_path / "chapter.txt").write_text("It was a dark night.")
    lines = "\n".join(examples(page, "sh", server)).replace("\\\n", "").splitlines()
    commands = [
        line for line in lines if line.startswith(("affetto say", "affetto convert", "curl"))
    ]
    for command in commands:
        if command.startswith("affetto") and "--url" not in command:
            command += f" --url {server.url}"
        typed = command.replace("affetto", shlex.join(AFFETTO), 1) if command[0] == "a" else command
        subprocess.run(typed, shell=True, check=True, cwd=tmp_path, timeout=120)
    assert commands
    assert max(saved.stat().st_size for saved in tmp_path.iterdir()) > 5000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
