"""Plain lines for the terminal."""

import typer


def printable(text: object) -> str:
    """Return one line in which control characters, as a file's name may hold, are shown and not obeyed."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def complain(problem: object) -> None:
    """Print one line to standard error, never wrapped or cut."""
    if isinstance(problem, OSError) and problem.filename:
        problem = f"{problem.filename}: {problem.strerror}."
    typer.echo(f"face3d: {printable(problem)}", err=True)
