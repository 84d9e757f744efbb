"""A grid of scatter plots, thinned so that its page stays small."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from webapp.kinds.charts import Figure, axis, figure, numbers, text

_MOST_POINTS, _MOST_SCORES, _GAP = 10_000, 5, 0.022
Panel = tuple[int, int, "pd.Series[float]", "pd.Series[float]"]
"""Its row and column, and the values across and up, by examinee."""


def shown_scores(names: Sequence[str], query: Mapping[str, Any]) -> dict[str, Any]:
    """For runs/raters/_scores_shown.html: the ticked scores, or else the first few."""
    ticked = [name for place, name in enumerate(names) if f"score{place}" in query]
    shown = list(ticked if len(ticked) > 1 else names)[:_MOST_SCORES]
    return {"shown": shown, "offered": names if len(names) > _MOST_SCORES else []}


def thinned(keys: pd.Index, panels: int) -> pd.Index:
    """The same random examinees on every visit."""
    most = _MOST_POINTS // max(panels, 5)
    return keys[np.sort(np.random.default_rng(0).permutation(len(keys))[:most])]


def matrix(
    panels: Sequence[Panel],
    layers: Sequence[Sequence[tuple[str, pd.Index, dict[str, Any]]]],
    across: Sequence[str],
    down: Sequence[str],
    span: Sequence[float],
) -> Figure:
    """Each panel has its layers of points: a name in the legend, the examinees and a marker."""
    traces, axes, named = [], {}, set()
    for number, ((row, column, x, y), own) in enumerate(zip(panels, layers, strict=True), 1):
        suffix = str(number) * (number > 1)
        last, first = row == len(down) - 1, column == 0
        shared = {"range": list(span), "showline": True, "linecolor": "#d5dbe1", "mirror": True}
        axes[f"xaxis{suffix}"] = axis(
            text(across[column], 24) * last,
            domain=[column / len(across), (column + 1) / len(across) - _GAP],
            anchor=f"y{suffix}",
            showticklabels=last,
            **shared,
        )
        axes[f"yaxis{suffix}"] = axis(
            text(down[row], 20) * first,
            domain=[1 - (row + 1) / len(down) + _GAP, 1 - row / len(down)],
            anchor=f"x{suffix}",
            showticklabels=first,
            **shared,
        )
        for name, keys, marker in own:
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "name": text(name),
                    "legendgroup": text(name),
                    "showlegend": name not in named,
                    "xaxis": f"x{suffix}",
                    "yaxis": f"y{suffix}",
                    "x": numbers(x.loc[keys].round(2)),
                    "y": numbers(y.loc[keys].round(2)),
                    "marker": marker,
                    "hoverinfo": "skip",
                }
            )
            named.add(name)
    drawn = figure(traces, 200 + 190 * max(len(down), 2), showlegend=True, **axes)
    drawn["layout"]["legend"]["itemsizing"] = "constant"
    return drawn
