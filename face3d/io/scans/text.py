"""Numbers in text, at the speed that large scans need."""

import re

import numpy as np

from face3d.core.errors import InputError
from face3d.core.jit import loop, subroutine
from face3d.io.scans.limits import check_holds, malformed

NEWLINE, RETURN, SPACE, HASH, PLUS, COMMA, MINUS, POINT, SLASH, ZERO, NINE = b"\n\r #+,-./09"
LOWER_CASE = 32  # the bit that turns an ASCII capital into its small letter
_A, _E, _F, _I, _N = b"aefin"
_POWERS_OF_TEN = 10.0 ** np.arange(309)
_LINE = re.compile(rb"\s*([^\r\n]*)(?:\r\n?|\n)?")


def next_line(data: bytes, start: int) -> tuple[bytes, int]:
    """Return the next line that is not blank (empty at the end), and where the one after it starts."""
    match = _LINE.match(data, start)
    assert match  # every part of the pattern is optional
    return match[1].rstrip(), match.end()


def whole_number(word: bytes, what: str) -> int:
    """Return a count from a header."""
    if not word.isdigit() or len(word) > 18:
        raise malformed(f"a whole number for {what}", word)
    return int(word)


def read_numbers(data: bytes, start: int, count: int, what: str) -> tuple[np.ndarray, int]:
    """Return `count` float64 numbers, on any lines, and where they end."""
    check_holds(count, (len(data) - start + 1) // 2, what)
    values = np.empty(count)
    found, _, end = _scan(np.frombuffer(data, np.uint8), start, 0, values, np.empty(0, np.int32))
    if found < count and end < len(data):
        raise bad_line(data, end, f"{count:,} {what}")
    check_holds(count, found, what)
    return values, end


def read_rows(data: bytes, start: int = 0, initial: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return all the numbers from `start` on, and how many each line that has any holds.

    With `initial`, a lower-case letter's code, only lines whose first word starts with it are read.
    """
    text = np.frombuffer(data, np.uint8)
    words, lines = census(text[start:])
    values, lengths = np.empty(words + 1), np.zeros(lines, np.int32)
    found, rows, end = _scan(text, start, initial, values, lengths)
    if end < len(data):
        raise bad_line(data, end, "numbers")
    return values[:found], lengths[:rows]


def bad_line(data: bytes, at: int, expected: str) -> InputError:
    """Return the error that quotes the line around offset `at`."""
    start = max(data.rfind(b"\n", 0, at), data.rfind(b"\r", 0, at), at - 40) + 1
    line = max(data.count(b"\n", 0, at), data.count(b"\r", 0, at)) + 1
    return malformed(f"{expected} on line {line:,}", next_line(data[start : at + 40], 0)[0])


@loop
def census(text: np.ndarray) -> tuple[int, int]:
    """Return upper bounds on the number of words and of lines."""
    words = lines = 1
    for at in range(len(text) - 1):
        words += (text[at] <= SPACE) & (text[at + 1] > SPACE)
        lines += (text[at] == NEWLINE) | (text[at] == RETURN)
    return words, lines


@subroutine
def peek(text: np.ndarray, at: int) -> int:
    """Return a byte; past the end of the text, a line break."""
    return text[np.uint64(at)] if at < len(text) else NEWLINE


@subroutine
def word_start(text: np.ndarray, at: int) -> int:
    """Skip blanks, within the line."""
    while peek(text, at) <= SPACE and peek(text, at) != NEWLINE and peek(text, at) != RETURN:
        at += 1
    return at


@subroutine
def word_end(text: np.ndarray, at: int) -> int:
    """Skip to the next blank or line break."""
    while peek(text, at) > SPACE:
        at += 1
    return at


@subroutine
def line_end(text: np.ndarray, at: int) -> int:
    """Skip to the next line break."""
    while peek(text, at) != NEWLINE and peek(text, at) != RETURN:
        at += 1
    return at


@subroutine
def integer(text: np.ndarray, at: int) -> tuple[int, int]:
    """Return a signed whole number, held within 32 bits, and its end."""
    sign = peek(text, at)
    at += (sign == MINUS) | (sign == PLUS)
    value = 0
    while ZERO <= peek(text, at) <= NINE:
        value = min(10 * value + peek(text, at) - ZERO, 2**31 - 1)
        at += 1
    return (-value if sign == MINUS else value), at


@subroutine
def number(text: np.ndarray, at: int) -> tuple[float, int]:
    """Return the word at `at` as a number and its end, which is -1 if the word is something else.

    Exporters in some locales write a decimal comma. Every spelling of NaN and infinity gives NaN.
    """
    sign = peek(text, at)
    at += (sign == MINUS) | (sign == PLUS)
    first, mantissa, exponent, fraction = at, 0, 0, 0
    while True:
        byte = peek(text, at)
        if ZERO <= byte <= NINE:
            if mantissa < 10**17:
                mantissa = 10 * mantissa + byte - ZERO
                exponent -= fraction
            else:
                exponent += 1 - fraction
        elif (byte == POINT) | (byte == COMMA) and not fraction:
            fraction = 1
        else:
            break
        at += 1
    if at == first + fraction:
        word = byte | LOWER_CASE, peek(text, at + 1) | LOWER_CASE, peek(text, at + 2) | LOWER_CASE
        return np.nan, (word_end(text, at) if word == (_N, _A, _N) or word == (_I, _N, _F) else -1)
    if byte == HASH:  # 1.#QNAN and its kin, from Windows
        return np.nan, word_end(text, at)
    if byte | LOWER_CASE == _E:
        power, at = integer(text, at + 1)
        exponent += power
    scale = _POWERS_OF_TEN[min(abs(exponent), 308)]
    value = mantissa / scale if exponent < 0 else mantissa * scale
    return (-value if sign == MINUS else value), (at if peek(text, at) <= SPACE else -1)


@loop
def _scan(
    text: np.ndarray, at: int, initial: int, values: np.ndarray, lengths: np.ndarray
) -> tuple[int, ...]:
    """Fill `values` until it is full or a word is no number. Return values, rows and bytes read."""
    found = rows = 0
    while at < len(text):
        at = word_start(text, at)
        if initial:
            wanted = peek(text, at) | LOWER_CASE == initial
            at = word_start(text, word_end(text, at)) if wanted else line_end(text, at)
        before = found
        while peek(text, at) > SPACE and peek(text, at) != HASH:
            value, end = number(text, at)
            if end < 0 or found == len(values):
                return found, rows, at
            values[found] = value
            found += 1
            at = word_start(text, end)
        if found > before and rows < len(lengths):
            lengths[rows] = found - before
            rows += 1
        at = line_end(text, at) + 1
    return found, rows, len(text)
