"""The pages name what the code has, and their links lead somewhere."""

import pkgutil
import re
import tomllib

import pytest
import typer

import face3d
from face3d.cli import app
from face3d.methods.store import code_of

from .pages import PAGES, ROOT, prose_of, text_of


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(PAGES[page])):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"(docs/{page}.md)" not in text_of("README")] == ["README"]


def test_the_python_page_leads_to_every_public_name():
    assert set(face3d.__all__) - set(re.findall(r"`face3d\.(\w+)", text_of("python"))) == set()


@pytest.mark.parametrize("page", PAGES)
def test_the_names_that_a_page_gives_exist(page):
    for name in re.findall(r"`(face3d(?:\.\w+)+)", prose_of(PAGES[page])):
        pkgutil.resolve_name(name)


def test_the_citation_and_the_changelog_have_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version} " in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_every_command_is_listed():
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"| `face3d {name}" not in text_of("commands")] == []


@pytest.mark.parametrize("method", face3d.METHODS)
def test_each_method_is_listed_with_its_view_and_number_of_points(method):
    page, code = text_of("methods"), code_of(method)
    row = re.search(rf"^\| `{method}` \|.*\| (.*) \|$", page, re.MULTILINE)
    words = {"nose tip": 1, "m7": 7, "m17": 15}
    assert len(code.NAMES) == (words.get(row[1]) or int(re.search(r"\d+", row[1])[0]))
    assert (row.start() > page.index("**aligned**")) == (code.VIEW == "aligned")
