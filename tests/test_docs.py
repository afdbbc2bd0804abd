"""Runs every `python` and `sh` block of the README and the docs, a page at a time."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest

from starcast.cli import run
from starcast.cli.app import COMMANDS, option_names
from starcast.models.base import DEFINED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PLAIN_COMMAND = re.compile(r"starcast [^|&;<>$*`]*")
SET_UP = "python3 -m venv .venv"  # These install the project and run this very suite.


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run_shell(script):
    lines = [line for line in script.replace("\\\n", "").splitlines() if SET_UP not in line]
    commands = [line for line in lines if line.strip() and not line.startswith("#")]
    for command in commands:
        assert not re.search(r"pip install|starcast serve", command), "Fence this as `console`."
    if all(map(PLAIN_COMMAND.fullmatch, commands)):
        for command in commands:
            assert run(shlex.split(command, comments=True)[1:]) == 0, command
    else:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        bash = ["bash", "-e", "-c", "\n".join(lines)]
        subprocess.run(bash, env=os.environ | {"PATH": path}, check=True, timeout=300)


@pytest.fixture
def notebook(tmp_path, monkeypatch, city_folder, city_model_file):
    """A namespace, in a folder with the generated `city` and its `city.starcast`."""
    shutil.copytree(city_folder, tmp_path / "city")
    shutil.copy(city_model_file, tmp_path / "city.starcast")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "page", types.ModuleType("page"))
    yield vars(sys.modules["page"])
    for name in [name for name, kind in DEFINED.items() if kind.__module__ == "page"]:
        del DEFINED[name]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name_of
)
def test_examples_run(page, notebook):
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        if block[1] == "sh":
            run_shell(block[2])
        else:
            lines_before = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_before + block[2], page, "exec"), notebook)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("command", [c.__name__ for group in COMMANDS.values() for c in group])
def test_the_reference_has_every_command_and_option(command):
    text = (ROOT / "docs" / "cli.md").read_text("utf-8")
    assert f"\n## {command}\n" in text
    assert option_names(command) <= set(re.findall(r"-[-a-z]+", text))
