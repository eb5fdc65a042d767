"""What doctests leave: the manual's links, its commands, and its examples for other hardware."""

import re
import shlex
from pathlib import Path

import pytest

from gpuint._cli.command import main
from scripts import make_reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [block for page in PAGES for block in pattern.findall(page.read_text())]


def test_the_reference_is_that_of_the_docstrings():
    assert (ROOT / "docs/api.md").read_text() == make_reference.page()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_notebook():
    files = [*PAGES[1:], *ROOT.glob("notebooks/*.ipynb")]
    assert [file.name for file in files if f"/{file.name})" not in PAGES[0].read_text()] == []


def test_commands_print_what_is_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^\$ gpuint (.*)\n((?:[^$].*\n)*)", "".join(blocks("console")), re.M)
    assert commands
    for line, output in commands:
        main(shlex.split(line))
        assert "".join(capsys.readouterr()) == output


def test_examples_for_other_hardware_are_python():
    """They need PyTorch on a GPU, which tests/card has, or a cluster's own software."""
    for block in blocks("python"):
        compile(block, "the manual", "exec")
