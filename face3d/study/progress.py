"""A progress bar for long runs."""

from collections.abc import Iterator
from typing import Any


def with_progress(answers: Iterator[Any], total: int, doing: str) -> Iterator[Any]:
    """Yield the answers, under a progress bar if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        yield from bar.track(answers, total, description=doing)
