"""One row of features: the values that hold for a text, and a note on those that do not."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from analysis.text.catalogue import CATALOGUE
from analysis.text.document import Document
from analysis.text.indices import Undefined
from analysis.types import listed

Measure = Callable[[Document], float]
Row = dict[str, float | str]


def _value(name: str, measure: Measure, document: Document) -> float:
    if CATALOGUE[name].scope in document.scopes:
        return float(measure(document))
    if "spaced" not in document.scopes:
        raise Undefined("the script puts no spaces between words")
    if not document.language:
        raise Undefined("the text has no letters")
    raise Undefined(f"the text is not in English (language code: {document.language})")


def measured(document: Document, measures: Mapping[str, Measure]) -> Row:
    row: Row = dict.fromkeys(measures, np.nan)
    if not document.parts:
        return row | {"language": "", "note": "No indices, because there is no text."}
    missing = defaultdict(list)
    for name, measure in measures.items():
        try:
            row[name] = _value(name, measure, document)
        except Undefined as reason:
            missing[str(reason)].append(CATALOGUE[name].label)
    notes = [f"{listed(labels, 3)}: no value, because {why}." for why, labels in missing.items()]
    return row | {"language": document.language, "note": " ".join(notes)}


def as_table(key: str, rows: Mapping[str, Row], features: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(
        [{key: name, **row} for name, row in rows.items()],
        columns=[key, "language", *features, "note"],
    )
    return table.astype(dict.fromkeys(features, float))
