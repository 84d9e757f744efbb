"""Other cut scores on a finished analysis. They need its totals, and no sampling."""

from dataclasses import replace

import pandas as pd

from analysis.raters.decisions import Standard, decision_tables
from analysis.raters.findings import findings, headline
from analysis.raters.rubric import Rubric
from analysis.result import Result

_TABLES = ("decisions", "rater_dependent", "decision_counts")
_VALUES = ("cuts", "decisions", "rater_dependent")


def recut(result: Result, frame: pd.DataFrame, rubric: Rubric, standard: Standard) -> Result:
    """`frame` holds the ratings that the analysis kept."""
    standard.check(rubric)
    tables = {name: table for name, table in result.tables.items() if name not in _TABLES}
    if standard.cuts:
        tables |= decision_tables(tables["totals"], frame, rubric, standard)
    level = tables["decisions"]["decision"] if standard.cuts else ""
    total = tables["measures"]["measure"].iloc[-1]
    tables["reported"] = tables["reported"].assign(**{f"{total}: level": level})
    summary = {name: value for name, value in result.summary.items() if name not in _VALUES}
    summary |= headline(tables)
    sentences = [result.findings[0], *findings(summary, tables)]
    return replace(result, summary=summary, findings=sentences, tables=tables)
