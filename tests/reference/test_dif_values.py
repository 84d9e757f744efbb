import json

import pandas as pd
import pytest


def test_unpurified_dif_matches_r(cli, shared):
    folder = shared / "reference/fims"
    expected = json.loads((folder / "expected.json").read_text())["classical"]
    responses, key = (
        pd.read_csv(folder / "responses.csv"),
        pd.read_csv(folder / "key.csv", index_col=0),
    )
    responses[key.index] = (responses[key.index] == key["key"]).astype(int)
    run = cli("dif", "group=country", "reference=1", responses=responses)
    ours = run.table("unpurified")
    for item, values in expected["dif_reference_country_1_unpurified"].items():
        assert ours.loc[item, list(values)].to_dict() == pytest.approx(values, rel=1e-4)
    plain = cli("dif", "group=country", "reference=1", "purify=false", responses=responses)
    pd.testing.assert_frame_equal(plain.table("dif"), ours)
    assert not run.table("dif")["delta"].equals(ours["delta"])
