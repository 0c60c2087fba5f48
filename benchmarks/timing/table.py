"""The table's lines. A pair is for the usual input and for the large one."""

from timing.inputs import size_of

HEADING = """\
| Job | Input | face3d, ms | MB | Peer | Peer, ms | MB | Ratio |
|---|---|---|---|---|---|---|---|"""
_GOAL = 0.5


def line(row, scans, ours, theirs=None):
    ratios = [mine[0] / other[0] for mine, other in zip(ours or (), theirs or (), strict=False)]
    cells = [
        row.job,
        size_of(row.input, row.times, scans),
        *_figures(ours),
        *((row.peer.name, *_figures(theirs)) if row.peer else ("", "", "")),
        " / ".join(_rounded(ratio) if ratio <= _GOAL else f"**{_rounded(ratio)}**" for ratio in ratios),
    ]
    return f"| {' | '.join(cells)} |"


def _figures(measured):
    if measured is None:
        return "failed", ""
    return (
        " / ".join(_rounded(1000 * seconds) for seconds, _ in measured),
        " / ".join(f"{megabytes:,.0f}" for _, megabytes in measured),
    )


def _rounded(value):
    return f"{float(f'{value:.2g}'):,g}"
