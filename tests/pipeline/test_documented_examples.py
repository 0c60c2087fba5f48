import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("page", "blocks", "name"),
    [("docs/stages.md", 3, "fit"), ("docs/tracking.md", 2, "faces"), ("README.md", 1, "face")],
)
def test_the_examples_run(page, blocks, name, tmp_path, monkeypatch):
    (tmp_path / "sample_scans").symlink_to(ROOT / "sample_scans")
    monkeypatch.chdir(tmp_path)
    examples, variables = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL), {}
    assert len(examples) == blocks
    exec("\n".join(examples), variables)
    assert variables[name]
