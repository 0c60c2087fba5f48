"""The errors that face3d raises on purpose."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class Face3dError(Exception):
    """Base of every error below. Its message is one line, fit to show to a user."""


class InputError(Face3dError, ValueError):
    """A file, array or option cannot be used."""


class NoColorError(InputError):
    """A method needs colour, and the source has none."""


class MissingExtraError(Face3dError, ImportError):
    """An optional package is needed; the message has its install line."""


class NoFaceError(Face3dError):
    """The input is sound, but no face was found in it."""


class SeveralFacesError(Face3dError):
    """One face was asked for and several were found.

    Attributes
    ----------
    faces : list of Face
        All of them, the clearest first.
    """

    def __init__(self, message: str, faces: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.faces = list(faces)


@contextmanager
def parsing(expected: str, remedy: str, *others: type[Exception]) -> Iterator[None]:
    """Turn the errors of decoding a document into InputError. A ValueError's text is taken for the cause."""
    unreadable: tuple[type[Exception], ...] = (ValueError, *others)
    try:
        yield
        return
    except KeyError as error:
        cause = f"it lacks {error}"
    except unreadable as error:
        cause = f"it cannot be read: {str(error)[:200].rstrip('.')}"
    except (TypeError, AttributeError, OverflowError, RecursionError):  # JSON may hold any type anywhere.
        cause = "it has an entry of the wrong kind"
    raise InputError(f"{expected}, but {cause}. {remedy}")


def checked_type(value: object, kind: Any, label: str, wanted: str) -> None:
    """Raise InputError unless `value` is of the kind that `wanted` describes."""
    if not isinstance(value, kind):
        raise InputError(f"Expected {wanted} for {label}, received {type(value).__name__}.")
