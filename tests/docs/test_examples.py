"""Each page's examples run in order in one folder, as a reader would try them."""

import pytest
import typer
from typer.testing import CliRunner

from face3d.cli import app

from .pages import PAGES, blocks_of, examples_of, text_of

# Examples that are only compiled or parsed: by page, a piece of each one's text, and the reason.
NOT_RUN = {
    "accuracy": {"real/": "the real data"},
    "cameras": {"import pylibfreenect2": "a camera", "track realsense": "a camera"},
    "commands": {"face3d view": "a window"},
    "methods": {"face3d train": "slow", "lab-models": "slow", "factors": "slow", "face3d compare": "slow"},
    "model-card": {"--data DATA": "the training data", "--model models": "the same", "simulate": "slow"},
    "norms": {"lab-norms": "a lab's controls"},
    "own-landmarks": {"labelled": "slow", "lab-models": "slow", "--reference references": "a lab's labels"},
    "reliability": {"first-rater": "raters' files"},
    "studies": {"--scheduler": "a cluster", "--corrections": "an edit in Slicer"},
    "texture": {"import mediapipe": "test_mediapipe.py runs it"},
    "volumes": {"t1.nii.gz": "an MRI", "import mne": "another package"},
    "viewer": {"face3d view": "a window", ".show()": "a window"},
}
# What a page takes for granted.
BEFORE = {
    "landmark-formats": "landmark scan.obj",
    "viewer": "landmark sample_scans/adult.ply",
}
WITH_EXAMPLES = [page for page in PAGES if any(examples_of(page))]


def parse(command, arguments, parent=None):
    context = command.make_context("face3d", arguments, parent)
    if hasattr(command, "commands"):
        if arguments[0] not in command.commands and parent:
            arguments = ["methods", *arguments]
        parse(command.commands[arguments[0]], arguments[1:], context)


def run(arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"face3d {' '.join(arguments)}\n{result.output}"


@pytest.fixture(scope="module")
def command_line():
    return typer.main.get_command(app)


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_run(page, readers_folder, command_line):
    if page in BEFORE:
        run(BEFORE[page].split())
    variables = {}
    for example in examples_of(page):
        runs = not any(piece in example.text for piece in NOT_RUN.get(page, ()))
        if example.language == "python":
            code = compile("\n" * (example.line - 1) + example.text, PAGES[page], "exec")
            if runs:
                exec(code, variables)
        elif runs:
            run(example.arguments)
        else:
            parse(command_line, example.arguments)


@pytest.mark.parametrize(
    ("line", "message"),
    [("landmark a --colour", "No such option"), ("mark a", "'mark'"), ("compare a --every x", "integer")],
)
def test_a_wrong_command_does_not_parse(line, message, command_line):
    with pytest.raises(Exception, match=message):
        parse(command_line, line.split())


def test_no_example_escapes():
    for page, pieces in NOT_RUN.items():
        assert [piece for piece in pieces if not any(piece in one.text for one in examples_of(page))] == []
    for page in PAGES:
        assert 2 * len(blocks_of(page)) == text_of(page).count("```"), page
        assert {block.language for block in blocks_of(page)} <= {
            "python",
            "console",
            "json",
            "csv",
            "text",
            "r",
        }
