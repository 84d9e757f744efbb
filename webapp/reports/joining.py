"""Typst's PDFs joined into one file as they come, with their tags.

PDF libraries hold the whole result in memory, and drop the structure tree that screen readers
follow. Here each part's objects are renumbered and written out at once, and its page tree and
structure tree become branches of the whole's. It reads only the plain layout that Typst writes.
"""

import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import IO

_PAGES, _STRUCTURE, _FIRST_FREE = 1, 2, 3
_PER_STREAM = 2000
# A string is matched as a whole, so that no name in one is taken for a reference.
_NUMBERED = re.compile(
    rb"\((?:[^()\\]|\\.|\((?:[^()\\]|\\.)*\))*\)|(\d+) 0 R|/StructParents (\d+)", re.S
)
_CELL_ID = re.compile(rb"\(U\d+x\d+y\d+\)")


def _found(pattern: bytes, text: bytes) -> bytes:
    match = re.search(pattern, text, re.S)
    assert match, pattern
    return match[1]


def _objects(pdf: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each object's value and its stream, if it has one, in the order of their numbers."""
    end = int(pdf[pdf.rindex(b"startxref") :].split()[1])
    starts = [int(offset) for offset in re.findall(rb"(\d{10}) 00000 n", pdf[end:])]
    following = dict(pairwise([*sorted(starts), end]))
    for start in starts:
        body = pdf[pdf.index(b"\n", start) + 1 : pdf.rindex(b"endobj", start, following[start])]
        value, mark, stream = body.partition(b"\nstream")
        yield value.strip(), mark + stream


def _entry(kind: int, place: int, index: int = 0) -> bytes:
    return bytes([kind]) + place.to_bytes(5, "big") + index.to_bytes(2, "big")


def _references(numbers: Iterable[int]) -> bytes:
    return b"[%s]" % b" ".join(b"%d 0 R" % number for number in numbers)


class _Joiner:
    def __init__(self, file: IO[bytes], entries: IO[bytes]) -> None:
        self.file, self.entries, self.next = file, entries, _FIRST_FREE
        self.pages = self.tagged_pages = 0
        self.branches: dict[str, list[int]] = {"pages": [], "parts": [], "parents": [], "ids": []}
        self.trailer = self.roles = b""
        file.write(b"%PDF-1.7\n%\x80\x80\x80\x80\n")

    def _write(self, number: int, value: bytes) -> bytes:
        entry = _entry(1, self.file.tell())
        self.file.write(b"%d 0 obj\n%s\nendobj\n" % (number, value))
        return entry

    def add(self, pdf: bytes) -> None:
        shift, prefix = self.next - 1, b"(%06d" % len(self.branches["pages"])

        def renumber(match: re.Match[bytes]) -> bytes:
            if match[1]:
                return b"%d 0 R" % (int(match[1]) + shift)
            if match[2]:
                return b"/StructParents %d" % (int(match[2]) + self.tagged_pages)
            return prefix + match[0][1:] if _CELL_ID.fullmatch(match[0]) else match[0]

        objects = {
            number: (_NUMBERED.sub(renumber, value), stream)
            for number, (value, stream) in enumerate(_objects(pdf), self.next)
        }
        trailer = _NUMBERED.sub(
            renumber, _found(rb"/Size \d+(.*?)/ID", pdf[pdf.rindex(b"trailer") :])
        )
        root = int(_found(rb"/Root (\d+)", trailer))
        catalogue = objects[root][0]
        pages, tree = (
            int(_found(rb"/%s (\d+)" % key, catalogue)) for key in (b"Pages", b"StructTreeRoot")
        )
        for old, new in ((pages, _PAGES), (tree, _STRUCTURE)):
            catalogue = catalogue.replace(b" %d 0 R" % old, b" %d 0 R" % new)
        structure = objects[tree][0]
        self.trailer, self.roles = self.trailer or trailer, _found(rb"(/RoleMap<<.*?>>)", structure)
        self.pages += int(_found(rb"/Count (\d+)", objects[pages][0]))

        keys = re.findall(rb"(\d+) (\d+ 0 R)", _found(rb"/Nums\[(.*?)\]", structure))
        numbers = [(int(key) + self.tagged_pages, value) for key, value in keys]
        self.tagged_pages = numbers[-1][0] + 1
        pairs = b" ".join(b"%d %s" % pair for pair in numbers)
        nodes = {"parents": b"<</Limits[%d %d]/Nums[%s]>>" % (numbers[0][0], numbers[-1][0], pairs)}
        if names := re.search(rb"/Names\[(.*?)\]", structure):
            ids = re.findall(rb"\(.*?\)", names[1])
            nodes["ids"] = b"<</Limits[%s%s]%s>>" % (ids[0], ids[-1], names[0])
        kids = _found(rb"(/K\[.*?\])", structure)
        changed = {
            root: catalogue,
            pages: objects[pages][0][:-2] + b"/Parent %d 0 R>>" % _PAGES,
            tree: b"<</Type/StructElem/S/Part/P %d 0 R%s>>" % (_STRUCTURE, kids),
        }
        self.branches["pages"].append(pages)
        self.branches["parts"].append(tree)
        for number, (branch, node) in enumerate(nodes.items(), self.next + len(objects)):
            changed[number] = node
            self.branches[branch].append(number)
        self._write_all(objects | {number: (value, b"") for number, value in changed.items()})

    def _write_all(self, objects: dict[int, tuple[bytes, bytes]]) -> None:
        """Objects without a stream are packed together, which makes the tags ten times smaller."""
        entries = {n: self._write(n, b"".join(parts)) for n, parts in objects.items() if parts[1]}
        plain = [
            (number, value + b"\n") for number, (value, stream) in objects.items() if not stream
        ]
        self.next += len(objects)
        for first in range(0, len(plain), _PER_STREAM):
            numbers, values = zip(*plain[first : first + _PER_STREAM], strict=True)
            offsets = accumulate(map(len, values), initial=0)
            head = b"".join(b"%d %d " % pair for pair in zip(numbers, offsets, strict=False))
            data = zlib.compress(head + b"".join(values), 2)
            about = b"/Type/ObjStm/N %d/First %d/Length %d" % (len(numbers), len(head), len(data))
            packed = b"<<%s/Filter/FlateDecode>>\nstream\n%s\nendstream" % (about, data)
            entries |= {number: _entry(2, self.next, index) for index, number in enumerate(numbers)}
            entries[self.next] = self._write(self.next, packed)
            self.next += 1
        self.entries.write(b"".join(entries[number] for number in sorted(entries)))

    def finish(self) -> None:
        kids = {name: _references(numbers) for name, numbers in self.branches.items()}
        ids = b"/IDTree<</Kids%s>>" % kids["ids"] if self.branches["ids"] else b""
        tree = b"<</Type/StructTreeRoot%s/K%s/ParentTree<</Kids%s>>%s/ParentTreeNextKey %d>>"
        first = _entry(0, 0, 65535)
        first += self._write(
            _PAGES, b"<</Type/Pages/Count %d/Kids%s>>" % (self.pages, kids["pages"])
        )
        first += self._write(
            _STRUCTURE, tree % (self.roles, kids["parts"], kids["parents"], ids, self.tagged_pages)
        )
        start = self.file.tell()
        self.entries.write(_entry(1, start))
        about = b"/Size %d/Length %d%s" % (self.next + 1, 8 * (self.next + 1), self.trailer)
        self.file.write(
            b"%d 0 obj\n<</Type/XRef/W[1 5 2]%s>>\nstream\n%s" % (self.next, about, first)
        )
        self.entries.seek(0)
        self.file.writelines(iter(lambda: self.entries.read(2**20), b""))
        self.file.write(b"\nendstream\nendobj\nstartxref\n%d\n%%%%EOF\n" % start)


def join(parts: Iterable[bytes], file: IO[bytes]) -> None:
    """`file` must be empty."""
    with tempfile.TemporaryFile() as entries:
        joiner = _Joiner(file, entries)
        for part in parts:
            joiner.add(part)
        joiner.finish()
