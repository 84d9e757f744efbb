"""The worked examples of docs/api.md, as they are written, against a real server."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
from pypdf import PdfReader

from tests.data import simulate
from tests.servers import Subskill, Visitor, environment

DOCS = (Path(__file__).parents[2] / "docs/api.md").read_text()


def test_the_curl_and_python_examples_work(tmp_path):
    test, server = simulate(120), Subskill(tmp_path)
    for name, table in (("answers", test.table), ("q", test.q_table), ("late", test.table[7:8])):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    try:
        page = Visitor(server).send("/account/", b"action=token").decode()
        variables = environment(
            URL=server.url, TOKEN=re.search(r'value="([^"]+)" id="token"', page)[1]
        )
        printed = {
            language: subprocess.check_output(
                [*program, re.search(f"```{language}\n(.*?)```", DOCS, re.S)[1]],
                cwd=tmp_path, env=variables, text=True, timeout=240,
            )
            for language, program in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"]))
        }  # fmt: skip
    finally:
        server.stop()
    assert len(pd.read_csv(tmp_path / "learners.csv")) == 120
    assert "Who to teach together" in PdfReader(tmp_path / "classes.pdf").pages[0].extract_text()
    assert re.fullmatch(r'"id","s1","s2","s3"\n"00007"(,[0-9.e-]+){3}\s*', printed["python"])
