"""The files of a reports run, written in parts so that memory does not grow with the learners."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import IO, Any

import pandas as pd

from analysis.types import Floats, InputError, Progress, within
from webapp.exports import to_csv, to_xlsx
from webapp.reports import classes, learners, school, technical
from webapp.reports.joining import join
from webapp.reports.source import Source, file_name
from webapp.reports.typesetting import typeset
from webapp.runs.stored import Stored, with_ids

_LEARNERS_AT_ONCE, _ROWS_AT_ONCE = 50, 300


def _packed(file: IO[bytes]) -> zipfile.ZipFile:
    return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)


class Writer:
    """Each method fills one file. `too_large` collects the groups that get no class report.

    With a `span` of places in the print order, it writes only that slice of the `SLICED` files.
    """

    def __init__(self, source: Source, span: Sequence[int] = ()) -> None:
        self.source, self.is_slice = source, bool(span)
        self.span = range(*span or [len(source.people)])
        self.too_large: dict[str, None] = {}

    @cached_property
    def groups(self) -> list[tuple[list[str], int, Floats]]:
        return school.rows(self.source)

    def _learner_parts(self, progress: Progress, people: pd.DataFrame) -> Iterator[bytes]:
        for first in range(0, len(people), _LEARNERS_AT_ONCE):
            progress(first / len(people), "Writing learners' reports")
            some = people[first : first + _LEARNERS_AT_ONCE]
            yield from typeset("learners", learners.content(self.source, some))

    def learners(self, file: IO[bytes], progress: Progress, people: pd.DataFrame) -> None:
        """A slice keeps its parts apart in a ZIP file, since only Typst's own PDFs are joined."""
        if not self.is_slice or people is not self.source.people:
            join(self._learner_parts(progress, people), file)
            return
        with _packed(file) as archive:
            own = people[self.span.start : self.span.stop]
            for number, part in enumerate(self._learner_parts(progress, own)):
                archive.writestr(f"{number}.pdf", part)

    def classes(self, file: IO[bytes], progress: Progress, people: pd.DataFrame) -> None:
        def parts() -> Iterator[bytes]:
            batch: list[dict[str, Any]] = []
            for number, (values, members) in enumerate(fitting, 1):
                batch.append(classes.one_class(source, values, members))
                if (
                    number == len(fitting)
                    or sum(len(each["names"]) for each in batch) > _ROWS_AT_ONCE
                ):
                    progress(number / len(fitting), "Writing class reports")
                    yield from typeset("classes", classes.content(source, batch))
                    batch = []

        source, fitting = self.source, []
        for values, members in source.groups(people, len(source.variables)):
            if len(members) <= classes.LARGEST_CLASS:
                fitting.append((values, members))
            else:
                self.too_large[source.label(values) or "all learners"] = None
        if fitting:
            join(parts(), file)

    def school(self, file: IO[bytes], _progress: Progress, people: pd.DataFrame) -> None:
        groups = self.groups
        if people is not self.source.people:
            own = people[self.source.variables[0]].iloc[0]
            groups = [group for group in groups if group[0][:1] == [own]]
        if not groups:
            return
        content = school.content(self.source, groups)
        starts = range(0, len(groups), 4 * _ROWS_AT_ONCE)
        parts = (content | {"rows": content["rows"][n : n + 4 * _ROWS_AT_ONCE]} for n in starts)
        join((typeset("school", part)[0] for part in parts), file)

    def technical(self, file: IO[bytes], _progress: Progress, _people: pd.DataFrame) -> None:
        file.write(typeset("technical", technical.content(self.source))[0])

    def each(self, file: IO[bytes], progress: Progress, people: pd.DataFrame) -> None:
        """A PDF per learner, in a folder per group. Its number keeps its name its own."""
        source, width = self.source, len(str(len(people)))
        with _packed(file) as archive:
            for first in self.span[::_LEARNERS_AT_ONCE]:
                progress(self.span.index(first) / len(self.span), "Writing a file for each learner")
                some = people[first : min(first + _LEARNERS_AT_ONCE, self.span.stop)]
                content = learners.content(source, some)
                pairs = zip(content["learners"], some.to_numpy().tolist(), strict=True)
                for number, (learner, (id_, name, *values)) in enumerate(pairs, first + 1):
                    folders = [
                        own[value] for own, value in zip(source.folders, values, strict=True)
                    ]
                    path = "/".join([*folders, f"{number:0{width}}-{file_name(id_, name)}.pdf"])
                    archive.writestr(
                        path, typeset("learners", content | {"learners": [learner]})[0]
                    )

    def bundles(self, file: IO[bytes], progress: Progress, people: pd.DataFrame) -> None:
        """A ZIP per value of the first variable, with nothing of anyone else in it.

        A slice makes those whose first learner is in its span.
        """
        source = self.source
        if not source.variables:
            raise InputError("A bundle per school needs the learners grouped by school first.")
        table, done = learners.table(source), 0
        with zipfile.ZipFile(file, "w") as archive:
            for number, (values, members) in enumerate(source.groups(people, 1), 1):
                first, done = done, done + len(members)
                if first not in self.span:
                    continue
                start, end = ((place - self.span.start) / len(self.span) for place in (first, done))
                own = within(progress, start, min(end, 1))
                rows = with_ids(table.loc[members.index], source.roster, ["id", "name"])
                entry = archive.open(
                    f"{number}-{source.folders[0][values[0]]}.zip", "w", force_zip64=True
                )
                with entry, tempfile.TemporaryFile() as inner:
                    with _packed(inner) as bundle:
                        bundle.writestr("learners.csv", to_csv(rows, for_excel=True))
                        bundle.writestr("learners.xlsx", to_xlsx(rows))
                        for name in ("learners", "classes", "school"):
                            self._add(bundle, name, own, members)
                    inner.seek(0)
                    shutil.copyfileobj(inner, entry)

    def _add(
        self, bundle: zipfile.ZipFile, name: str, progress: Progress, people: pd.DataFrame
    ) -> None:
        with tempfile.TemporaryFile() as part:
            getattr(self, name)(part, progress, people.copy(deep=False))
            if part.tell():
                part.seek(0)
                with bundle.open(f"{name}.pdf", "w") as entry:
                    shutil.copyfileobj(part, entry)


FILES = {
    "learners": "learners.pdf",
    "classes": "classes.pdf",
    "school": "school.pdf",
    "technical": "technical.pdf",
    "each": "learners.zip",
    "bundles": "schools.zip",
}
SLICED = ("learners", "each", "bundles")
_WORK = {"learners": 4, "classes": 1, "each": 10, "bundles": 5}


def _members(
    name: str, slices: Sequence[Stored], progress: Progress
) -> Iterator[tuple[zipfile.ZipInfo, IO[bytes]]]:
    for number, part in enumerate(slices):
        with part.folder.open(FILES[name]) as file, zipfile.ZipFile(file) as archive:
            for place, member in enumerate(members := archive.infolist()):
                progress((number + place / len(members)) / len(slices), "Joining the reports")
                with archive.open(member) as content:
                    yield member, content


def _gather(name: str, file: IO[bytes], progress: Progress, slices: Sequence[Stored]) -> None:
    """One file from its slices, a member at a time."""
    members = _members(name, slices, progress)
    if name == "learners":
        join((content.read() for _, content in members), file)
        return
    with _packed(file) if name == "each" else zipfile.ZipFile(file, "w") as archive:
        for member, content in members:
            large = member.file_size > 2**30
            with archive.open(member.filename, "w", force_zip64=large) as entry:
                shutil.copyfileobj(content, entry)


def write(
    writer: Writer, wanted: list[str], progress: Progress, slices: Sequence[Stored] = ()
) -> dict[str, IO[bytes]]:
    """Temporary files, which vanish when they are closed. `slices` are in the print order."""
    files: dict[str, IO[bytes]] = {}
    shares, done = [_WORK.get(name, 0.1) for name in wanted], 0.0
    with ExitStack() as unless_finished:
        for name, share in zip(wanted, shares, strict=True):
            file = unless_finished.enter_context(tempfile.TemporaryFile())
            own = within(progress, done / sum(shares), (done := done + share) / sum(shares))
            if slices and name in SLICED:
                _gather(name, file, own, slices)
            else:
                getattr(writer, name)(file, own, writer.source.people)
            if file.tell():
                files[FILES[name]] = file
            else:
                file.close()
        unless_finished.pop_all()
    return files
