"""Everything that a run reads, fixed when it is submitted."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.cdm.qmatrix import QMatrix
from analysis.names import fold, natural
from analysis.raters.rubric import Rubric, infer_rubric
from analysis.responses import Responses
from analysis.result import EXAMINEE
from analysis.types import Flags, InputError, listed
from webapp.imports.content import Content
from webapp.imports.dataset import Dataset, variables_of
from webapp.imports.keys import ItemKey
from webapp.imports.scoring import score

if TYPE_CHECKING:
    from analysis.raters.ratings import Ratings

MOST_REPEATS = 100
NO_VALUE = "(no value)"


@dataclass(frozen=True)
class Snapshot:
    """`data` is an immutable dataset's folder, if any. `where` has a variable's wanted values.

    `booklets` is set when new examinees are scored on an earlier fit: it lists the items that each
    of that fit's booklets left out. `logo` is a PNG file in base 64. `receipt` says what became of
    the files, and names no examinee. `rubric` is JSON, or empty.

    `others` are the further forms of a Rasch run. `form` is the form's ID, and `origins` has the
    same text for an item on every form that holds it.
    """

    data: str
    blank: str = "auto"
    keys: list[ItemKey] = field(default_factory=list)
    qmatrix: QMatrix | None = None
    where: dict[str, list[str]] = field(default_factory=dict)
    qmatrix_name: str = ""
    codings: dict[str, QMatrix] = field(default_factory=dict)
    title: str = ""
    administration: str = ""
    date: str = ""
    simulated: bool = False
    descriptions: dict[str, str] = field(default_factory=dict)
    advice: dict[str, str] = field(default_factory=dict)
    logo: str = ""
    receipt: list[str] = field(default_factory=list)
    booklets: list[list[str]] | None = None
    rubric: str = ""
    content: Content | None = None
    others: list["Snapshot"] = field(default_factory=list)
    form: str = ""
    origins: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        codings = {expert: coding.to_json() for expert, coding in self.codings.items()}
        return asdict(self) | {
            "qmatrix": self.qmatrix and self.qmatrix.to_json(),
            "codings": codings,
            "others": [each.to_json() for each in self.others],
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Snapshot":
        return replace(
            cls(**content),
            content=Content.from_json(content["content"]) if content.get("content") else None,
            others=list(map(cls.from_json, content.get("others", []))),
            keys=[ItemKey(**key) for key in content["keys"]],
            qmatrix=content["qmatrix"] and QMatrix.from_json(**content["qmatrix"]),
            codings={
                expert: QMatrix.from_json(**own) for expert, own in content["codings"].items()
            },
        )

    @property
    def filter_text(self) -> str:
        return "; ".join(f"{name} is {' or '.join(values)}" for name, values in self.where.items())

    def responses(self, data: Dataset) -> Responses:
        """Blanks are classified before the filter, so that it changes nobody's responses."""
        responses = score(data, self.keys, self.blank, self.booklets)
        return responses.take(matching(data.roster, self.where)) if self.where else responses

    def ratings(self, data: Dataset) -> "Ratings":
        """Spelled as in the rubric. Without one, it is read off everyone's ratings."""
        from analysis.raters.ratings import Ratings

        if (frame := data.ratings) is None:
            raise InputError("These examinees have no ratings.")
        rubric = (
            Rubric.from_json(self.rubric)
            if self.rubric
            else infer_rubric(frame, list(frame["subscale"].cat.categories))
        )
        for facet, known in (("subscale", rubric.names), ("task", rubric.tasks)):
            spelling, own = {fold(name): name for name in known}, frame[facet].cat.categories
            same = {name: spelling.get(fold(name), name) for name in own}
            frame = frame.assign(**{facet: frame[facet].cat.rename_categories(same)})
        if rubric.tasks and (odd := sorted(set(frame["task"].unique()) - {"", *rubric.tasks})):
            raise InputError(f"The task {listed(odd)} is rated, but is not in the rubric.")
        return Ratings(frame, np.flatnonzero(matching(data.roster, self.where)), rubric)

    def scores(self, data: Dataset) -> pd.DataFrame:
        """A row per examinee and a column per score, NaN where there is none."""
        if (frame := data.scores) is None:
            raise InputError("These examinees have no table of scores.")
        names = list(frame["subscale"].cat.categories)
        values = np.full((len(data.roster), len(names)), np.nan)
        values[frame[EXAMINEE], frame["subscale"].cat.codes] = frame["score"]
        table = pd.DataFrame(values, columns=names).rename_axis(EXAMINEE)
        return table[matching(data.roster, self.where)]

    def split(
        self, roster: pd.DataFrame, where: Mapping[str, list[str]], per: str
    ) -> list["Snapshot"]:
        """This snapshot under a filter, once, or once per value of the variable `per`."""
        wanted = dict(self.where)
        for name, texts in where.items():
            variable = find_variable(roster, name)
            spelling = {fold(value): value for value in groups(roster, variable).unique()}
            values = [
                value
                for text in texts
                for value in ([text] if fold(text) in spelling else text.split("|"))
            ]
            if unknown := [value for value in values if fold(value) not in spelling]:
                raise InputError(
                    f"Nobody's {variable} is {listed(unknown)}. The values are"
                    f" {listed(sorted(spelling.values(), key=natural), 20)}."
                )
            wanted[variable] = [spelling[fold(value)] for value in values]
        if not (rows := matching(roster, wanted)).any():
            raise InputError("No examinee meets all of the conditions.")
        if not per:
            return [replace(self, where=wanted)]
        variable = find_variable(roster, per)
        levels = groups(roster, variable)[rows].unique()
        if len(levels) > MOST_REPEATS:
            raise InputError(
                f"{variable} has {len(levels):,} values, and a run can repeat over {MOST_REPEATS}."
            )
        return [
            replace(self, where=wanted | {variable: [value]})
            for value in sorted(levels, key=natural)
        ]


def find_variable(roster: pd.DataFrame, name: str) -> str:
    variables = variables_of(roster)
    for variable in variables:
        if fold(name) in (fold(variable), fold(variable).removeprefix("cov_")):
            return variable
    raise InputError(
        f"{f'There is no variable {name}' if name else 'Name a variable'}. The examinees have"
        f" {listed(variables, 20) or 'none'}."
    )


def groups(roster: pd.DataFrame, variable: str) -> "pd.Series[str]":
    return roster[variable].replace("", NO_VALUE)


def matching(roster: pd.DataFrame, where: Mapping[str, list[str]]) -> Flags:
    rows = np.full(len(roster), True)
    for variable, values in where.items():
        rows &= groups(roster, variable).isin(values).to_numpy()
    return rows
