"""A MkDocs hook for what lies outside docs/: the README, the reference, and the files that pages link to."""

import ast
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from mkdocs.structure.files import File, Files

from face3d.cli import app

ROOT = Path(__file__).parents[1]
_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "CONTRIBUTING.md": "contributing.md"}
_LINK = re.compile(r"\[([^][]*)\]\((?!\w+:|#)([^)#\s]+)(#[^)]*)?\)")
_CODE_OR_NAME = re.compile(r"^```.*?^```$|\[[^][]*\]\(|`(face3d(?:\.\w+)+)[^`\n]*`", re.DOTALL | re.MULTILINE)

# The reference's pages, by the package that a name comes from. Any other package goes on the first.
_TOPICS = {
    "landmarks": ("Landmarks", ()),
    "studies": ("Studies and measurements", ("study", "measure")),
    "registration": ("Registration and comparison", ("dense",)),
    "streams": ("Depth cameras", ("streams",)),
    "labels": ("Labelled scans", ("evaluation", "training")),
}
# Records that the public functions return, and that nobody needs to import.
_RECORDS = (
    "core.facts.Evidence",
    "core.state.State",
    "core.units.Unit",
    "dense.changes.RegionChange",
    "dense.symmetry.RegionAsymmetry",
    "evaluation.evaluate.Evaluation",
    "evaluation.reliability.Reliability",
    "measure.measurements.Measurement",
    "measure.measurements.Measurements",
    "study.controls.LabNorms",
    "study.measurements.MeasuredStudy",
    "study.settings.Settings",
    "training.adapt.Adaptation",
    "training.fine_tune.FineTuneResult",
    "training.lab_methods.TrainedMethods",
)
_MODULES = (
    "io.scans",
    "preprocess",
    "features",
    "align",
    "pictures",
    "report",
    "training.simulate.Simulator",
)


def on_files(files: Files, config: Any) -> Files:
    """Add the pages, and make links that are right in the repository right on the site."""
    pages = {f"docs/{file.src_uri}": file for file in files.documentation_pages()}
    for source, name in _PAGES.items():
        pages[source] = File.generated(config, name, content=(ROOT / source).read_text("utf-8"))
        files.append(pages[source])
    for source, page in pages.items():
        text = _relinked(page.content_string, source, files, config)
        page.content_string = _CODE_OR_NAME.sub(_linked_to_reference, text)
    for name, content in _reference():
        files.append(File.generated(config, f"reference-{name}.md", content=content))
    return files


def _relinked(text: str, source: str, files: Files, config: Any) -> str:
    def on_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[2]))
        if (ROOT / target).is_dir():
            return link[1]
        name = _PAGES.get(target, target.removeprefix("docs/"))
        if name == target and (ROOT / target).is_file():
            name = f"files/{target}" + ".txt" * target.endswith(".md")  # as a download, and not a page
            if name not in files.src_uris:
                files.append(File.generated(config, name, abs_src_path=str(ROOT / target)))
        return f"[{link[1]}]({name}{link[3] or ''})"

    return _LINK.sub(on_site, text)


def _linked_to_reference(found: re.Match[str]) -> str:
    """Make `face3d.NAME` a link, which a strict build then checks."""
    return f"[{found[0]}][{found[1]}]" if found[1] else found[0]


def _reference() -> Iterator[tuple[str, str]]:
    imports = ast.parse((ROOT / "face3d/__init__.pyi").read_text("utf-8")).body
    public = {
        one.name: line.module for line in imports if isinstance(line, ast.ImportFrom) for one in line.names
    }
    topic_of = {package: topic for topic, (_, packages) in _TOPICS.items() for package in packages}
    # Functions come before classes, since they are where a task starts.
    names = sorted(public, key=lambda name: (name[0].isupper(), name))
    entries = [(public[name], f"::: face3d.{name}") for name in names]
    entries += [
        (path, f"::: face3d.{path}\n    options: {{show_root_full_path: false}}") for path in _RECORDS
    ]
    for topic, (title, _) in _TOPICS.items():
        own = (entry for path, entry in entries if topic_of.get(path.split(".")[0], "landmarks") == topic)
        yield topic, "\n\n".join([f"# {title}", *own])
    yield "modules", "\n\n".join(["# Lower-level functions", *(f"::: face3d.{name}" for name in _MODULES)])
    yield "commands", "\n".join(["# Command options", *_options(typer.main.get_command(app), "face3d")])


def _options(command: Any, name: str) -> Iterator[str]:
    """Yield the lines of what `--help` says, for a command or for each of a group's."""
    if hasattr(command, "commands"):
        for word, one in command.commands.items():
            yield from _options(one, f"{name} {word}")
        return
    yield from (
        "",
        f"## {name}",
        "",
        command.help,
        "",
        "| Argument or option | Meaning | Default |",
        "|---|---|---|",
    )
    for option in command.params:
        spellings = [
            word if word[0] == "-" else word.upper() for word in (*option.opts, *option.secondary_opts)
        ]
        default = getattr(option.default, "value", option.default)
        shown = f"`{default}`" if default and default is not True else ""
        yield f"| {' '.join(f'`{word}`' for word in spellings)} | {option.help} | {shown} |"
