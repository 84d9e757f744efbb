"""The installed program works outside the checkout."""

import json
import re
import subprocess
import sys
import sysconfig
import urllib.request
import venv
from pathlib import Path

import pytest

from tests.data import simulate
from tests.servers import Subskill

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_and_runs(tmp_path, source):
    venv.create(tmp_path / "env")
    paths = {
        name: sysconfig.get_path(name, "venv", {"base": tmp_path / "env"})
        for name in ("purelib", "scripts")
    }
    # The libraries are borrowed; the editable install is not, since a .pth file does not chain.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(
            [sys.executable, "-m", "build", "-n", "-o", tmp_path],
            cwd=ROOT,
            check=True,
            capture_output=True,
        )
        target = next(tmp_path.glob("*.whl"))
    install = ["install", "-q", "--no-deps", "--no-build-isolation", "--ignore-installed", target]
    subprocess.run(
        [Path(paths["scripts"], "python"), "-m", "pip", *install], check=True, cwd=tmp_path
    )
    program = Path(paths["scripts"], "subskill")
    assert Path(paths["purelib"], "webapp/templates/reports/learners.typ").exists()

    simulate(50).table.to_csv(tmp_path / "r.csv", index=False)
    subprocess.run(
        [program, "run", "item-analysis", "--input", "responses=r.csv", "--out", "o"],
        check=True,
        cwd=tmp_path,
    )
    assert json.loads((tmp_path / "o/summary.json").read_text())["examinees"] == 50
    server = Subskill(tmp_path, [program])
    try:
        with urllib.request.urlopen(server.link) as page:
            assets = re.findall(r'"(/static/[^"]+)"', page.read().decode())
        for asset in [*assets, "/static/plotly/plotly.min.js"]:
            with urllib.request.urlopen(server.url + asset) as file:
                assert file.read()
    finally:
        assert server.stop() == 0
