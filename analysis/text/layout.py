"""Typed or pasted text as headings and runs of prose, whatever its spacing and quotation marks."""

import unicodedata
from dataclasses import dataclass
from itertools import pairwise

import regex

_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u02bc\u00b4`", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011", "-")
)
_INVISIBLE = regex.compile(r"[\p{Cf}\u2122\u00ae]")
_MARKER = regex.compile(
    r"(?:[\u2022\u2023\u25aa\u25cf\u25e6\u00b7\uf0b7] ?"
    r"|(?:[-*+\u2013\u2014]|\(?(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)]|\(?[A-Z]\)|\[\d{1,2}\]) )"
)
_ENDED = regex.compile(r"[\p{Sentence_Terminal}:][\"')\]*_\u300d]*$")
_RUN_ON = regex.compile(r"(?<=\p{Ll}{2}[.?!])(?=\p{Lu}(?:\p{Ll}| ))")
_LONGEST_HEADING = 12


@dataclass(frozen=True)
class Block:
    text: str
    heading: bool


def clean(text: str) -> str:
    """One form for each letter, quotation mark and space. Line breaks are kept."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text).translate(_PLAIN))
    text = _RUN_ON.sub(" ", text)
    return "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()


def _continues(previous: str, line: str, paragraph: list[str]) -> bool:
    """Whether the break between two lines is mere wrapping."""
    if _MARKER.match(line):
        return False
    if line[0].islower() or _ENDED.search(previous):
        return True
    width = max(map(len, paragraph))
    was_full = len(previous) + len(line.split()[0]) >= 0.8 * width
    return was_full and len(previous) >= 25 and bool(_ENDED.search(paragraph[-1]))


def _unwrapped(paragraph: list[str]) -> list[str]:
    runs = paragraph[:1]
    for previous, line in pairwise(paragraph):
        if _continues(previous, line, paragraph):
            broken_at_hyphen = previous.endswith("-") and previous[-2:-1].isalpha()
            runs[-1] += line if broken_at_hyphen else f" {line}"
        else:
            runs.append(line)
    return runs


def blocks(text: str) -> list[Block]:
    """Paragraphs, list entries without their markers, and headings, of a cleaned text.

    A heading is a short line with no closing punctuation that is not a list entry.
    """
    found = []
    for paragraph in regex.split(r"\n{2,}", text):
        for run in _unwrapped(paragraph.splitlines()):
            marker = _MARKER.match(run)
            unended = not marker and not _ENDED.search(run)
            short = len(run.split()) <= _LONGEST_HEADING
            found.append(Block(run[marker.end() :] if marker else run, unended and short))
    return found
