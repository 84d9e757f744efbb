import json
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from webapp.cli.main import main

pytest_plugins = ["tests.web.fixtures"]

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("SUBSKILL_SHARED", "missing"))
    if not (folder / "reference").is_dir():
        pytest.skip("needs the reference data: set SUBSKILL_SHARED to their folder")
    return folder


class Outcome:
    def __init__(self, status, folder, printed):
        self.status, self.folder, self.out, self.err = status, folder, printed.out, printed.err

    @property
    def summary(self):
        assert self.status == 0, self.err
        return json.loads((self.folder / "summary.json").read_text())

    def table(self, name):
        assert self.status == 0, self.err
        text = dict.fromkeys(["id", "pattern", "profile", "option", "better_option"], str)
        table = pd.read_csv(
            self.folder / f"{name}.csv", dtype=text, keep_default_na=False, na_values=[""]
        )
        return table.set_index(table.columns[0])

    @property
    def error(self):
        assert self.status == 2, self.out
        return self.err


@pytest.fixture
def cli(tmp_path, capsys):
    """Calls `subskill run`. An input is a path, text, bytes, a data frame, or a list of those."""
    calls = []

    def as_file(content, path):
        if isinstance(content, Path):
            return content
        text = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def run(kind, *options, parents=(), out=None, **inputs):
        calls.append(tmp_path / f"call{len(calls)}")
        calls[-1].mkdir()
        out = out or calls[-1] / "out"
        arguments = ["run", kind, "--out", str(out)]
        for role, given in inputs.items():
            for number, content in enumerate(given if isinstance(given, list) else [given]):
                path = as_file(content, calls[-1] / f"{role}{number or ''}.csv")
                arguments += ["--input", f"{role}={path}"]
        arguments += [part for option in options for part in ("--set", option)]
        arguments += [part for parent in parents for part in ("--from", str(parent.folder))]
        return Outcome(main(arguments), out, capsys.readouterr())

    return run
