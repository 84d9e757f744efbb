"""Simulated ratings and scores, as the tables that users upload."""

import numpy as np
import pandas as pd

from analysis.raters.simulate import simulate

SUBSCALES = ["grammar", "fluency"]
RUBRIC = "subscale,weight,min,max,1,2,3,4\ngrammar,2,1,4,a,b,c,d\nfluency,1,1,4,w,x,y,z\n"


def rating_table(examinees=70, seed=1):
    frame = simulate(np.random.default_rng(seed), examinees, raters=3, subscales=2).ratings.frame
    table = frame.pivot(index=["examinee", "rater", "task"], columns="subscale", values="score")
    table = table.set_axis(SUBSCALES, axis=1).astype(int).reset_index()
    seat = table.pop("examinee")
    table.insert(0, "id", [f"{number:03}" for number in seat])
    return table.astype({"rater": str, "task": str}).assign(
        **{"class": np.where(seat % 2, "A", "B")}
    )


def score_table():
    """Two clear groups, of 50 examinees each."""
    values = np.random.default_rng(0).normal(0, 0.4, (100, 2))
    values += np.repeat([[-1, -2], [2, 1]], 50, axis=0)
    table = pd.DataFrame(values.round(3), columns=["reading", "listening"])
    table.insert(0, "id", [f"{number:03}" for number in range(100)])
    return table.assign(decision=["pass", "fail"] * 50, age=np.arange(100) / 4 + 18)
