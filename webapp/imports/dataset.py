"""The raw answers and roster of one or more files, apart from any key."""

import io
import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from analysis.names import fold
from analysis.types import Flags, Integers
from webapp.formats import FORMAT_VERSION, check_format
from webapp.imports.limits import check_size
from webapp.imports.values import NOT_ADMINISTERED

PERSONAL = ("id", "name")


@dataclass(frozen=True)
class Dataset:
    """`roster` has the columns id and name, then the variables, all as text.

    `codes` is (items, examinees) and indexes each item's `labels`. `source` numbers the file that
    each examinee came from, since one file may hold letters and another scores.
    """

    roster: pd.DataFrame
    items: list[str]
    labels: list[list[str]]
    codes: Integers
    source: Integers

    @property
    def variables(self) -> list[str]:
        return variables_of(self.roster)

    def take(self, rows: Integers | Flags) -> "Dataset":
        roster = self.roster.iloc[rows].reset_index(drop=True)
        return replace(
            self,
            roster=roster,
            codes=self.codes.take(np.arange(len(self.roster))[rows], axis=1),
            source=self.source[rows],
        )

    def sorted(self) -> "Dataset":
        """By ID, shorter ones first, so that the order of a file's rows changes nothing."""
        ids = pa.array(self.roster["id"])
        lengths = pc.utf8_length(ids).to_numpy()
        rising = np.diff(lengths) + np.asarray(pc.less(ids[:-1], ids[1:])) / 2
        if (rising > 0).all():
            return self
        keys = [("length", "ascending"), ("id", "ascending")]
        order = pc.sort_indices(pa.table({"length": lengths, "id": ids}), keys)
        return self.take(order.to_numpy().astype(np.int64))

    def to_files(self) -> dict[str, bytes]:
        about = {"format": FORMAT_VERSION, "items": self.items, "labels": self.labels}
        columns = [pa.array(codes) for codes in (self.source, *self.codes)]
        answers = pa.table(columns, names=["source", *map(str, range(len(self.items)))])
        files = {"answers.parquet": io.BytesIO(), "roster.parquet": io.BytesIO()}
        pq.write_table(
            answers.replace_schema_metadata({"subskill": json.dumps(about)}),
            files["answers.parquet"],
        )
        self.roster.to_parquet(files["roster.parquet"], index=False)
        return {name: file.getvalue() for name, file in files.items()}

    @classmethod
    def from_files(cls, answers: bytes, roster: bytes) -> "Dataset":
        table = pq.read_table(pa.BufferReader(answers))
        about = json.loads(table.schema.metadata[b"subskill"])
        check_format(about["format"])
        codes = np.array([column.to_numpy() for column in table.columns[1:]], np.int16)
        return cls(
            read_roster(roster), about["items"], about["labels"], codes, table["source"].to_numpy()
        )


def read_roster(content: bytes) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(content))


def variables_of(roster: pd.DataFrame) -> list[str]:
    return [name for name in roster.columns if name not in PERSONAL]


def stack(parts: list[Dataset]) -> Dataset:
    """One under the other, with items and variables matched by name."""
    if len(parts) == 1:
        return parts[0]
    spelling: dict[str, str] = {}
    rosters = [
        p.roster.rename(columns=lambda name: spelling.setdefault(fold(name), name)) for p in parts
    ]
    items: dict[str, str] = {}
    for part in parts:
        items |= {fold(item): item for item in part.items if fold(item) not in items}
    edges = np.cumsum([0, *(len(part.roster) for part in parts)])
    check_size(edges[-1], len(items))

    numbering: dict[str, dict[str, int]] = {item: {NOT_ADMINISTERED: 0} for item in items}
    row_of = {item: row for row, item in enumerate(items)}
    codes, source = np.zeros((len(items), edges[-1]), np.int16), np.zeros(edges[-1], np.int16)
    for place, part in enumerate(parts):
        span = slice(edges[place], edges[place + 1])
        source[span] = part.source + (source.max() + 1 if place else 0)
        for item, labels, own in zip(map(fold, part.items), part.labels, part.codes, strict=True):
            known = numbering[item]
            codes[row_of[item], span] = np.array([known.setdefault(v, len(known)) for v in labels])[
                own
            ]
    roster = pd.concat(rosters, ignore_index=True).fillna("")
    return Dataset(
        roster, list(items.values()), [list(each) for each in numbering.values()], codes, source
    )
