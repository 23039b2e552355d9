"""The README's examples run, and the manual keeps up with the commands."""

import re
import shlex
from pathlib import Path

from typer.main import get_command

from upwell.cli.main import app

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    found = re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)
    assert found
    return found


def test_the_readmes_commands_run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(examples("sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        done = command(*arguments)
        assert (program, done.status) == ("upwell", 0), done.err


def test_the_readmes_python_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in examples("python"):
        exec(example, {})
        assert "shape: (0," not in capsys.readouterr().out


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for name, command in get_command(app).commands.items():
        for words in [f"{name} {inner}" for inner in getattr(command, "commands", [])] or [name]:
            assert re.search(rf"(upwell |`){words}\b", manual), words


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
