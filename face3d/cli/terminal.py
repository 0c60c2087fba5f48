"""Plain lines for the terminal."""

import typer


def printable(text: object) -> str:
    """Return one line in which control characters, as a file's name may hold, are shown and not obeyed."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def about(subject: object, problem: str) -> str:
    """Return a problem after the name of its file, unless it starts with that already."""
    return f"{subject}: {problem.removeprefix(f'{subject}: ')}"


def counted(number: int, noun: str) -> str:
    """Return "1 scan" or "2 scans"."""
    return f"{number} {noun}{'s' * (number != 1)}"


def complain(problem: object) -> None:
    """Print one line to standard error, never wrapped or cut."""
    if isinstance(problem, OSError) and problem.filename:
        problem = f"{problem.filename}: {problem.strerror}."
    typer.echo(f"face3d: {printable(problem)}", err=True)


def print_table(rows: list[list[str]]) -> None:
    """Print plain columns under a heading, since a table fitted to a narrow terminal would cut digits off."""
    rows = [list(map(printable, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for index, (name, *cells) in enumerate(rows):
        line = "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        typer.secho(line, bold=index == 0, dim=cells[-1] == "inferred" or None)
