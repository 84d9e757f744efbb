"""The example of docs/library.md, as it is written, in a Python that has no Django settings."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = (Path(__file__).parents[2] / "docs/library.md").read_text()
CHECK = """
import sys
assert ((mastery[skills].to_numpy() > 0.5) == truth).mean() > 0.9
assert not {"django", "celery", "plotly"} & set(sys.modules)
"""


def test_the_notebook_example_recovers_the_simulated_skills(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL)
    variables = {name: text for name, text in os.environ.items() if "DJANGO" not in name}
    done = subprocess.run(
        [sys.executable, "-c", example + CHECK],
        cwd=tmp_path,
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "Vocabulary" in done.stdout or "Syntax" in done.stdout or "Inference" in done.stdout
