"""The Bosphorus database's .lm3."""

import re

from face3d.io.landmarks.specimen import Specimen, counted, filled_lines, landmarks_from, numbers


def decode(text: str) -> list[Specimen]:
    """Return the labelled points, which differ from scan to scan."""
    body = text.strip().partition("\n")[2].strip()
    if body.startswith("*"):  # Notes, up to a blank line.
        body = re.split(r"\n[ \t]*\n", body, maxsplit=1)[-1]
    lines = [line for line in filled_lines(body) if not line.startswith("#")]
    if len(lines) % 2 == 0:
        raise ValueError("it is not a count followed by pairs of lines, a label and a position")
    rows = [numbers(line) for line in counted(lines[2::2], lines[0].split()[0])]
    return [Specimen(landmarks_from(rows, lines[1::2]))]
