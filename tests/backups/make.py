"""Makes the stored backup of the current format: `python -m tests.backups.make`.

Once a format is released, its file must never be made again: later releases have to open it.
"""

import subprocess
import tempfile
from pathlib import Path

from tests.data import simulate
from tests.servers import SUBSKILL, Subskill, Visitor, environment
from webapp.formats import FORMAT_VERSION


def populate(owner: Visitor) -> None:
    test = simulate(60, 12, 3)
    owner.bring(test)
    people = test.table[["id"]].assign(name=[f"Pupil {n}" for n in range(60)], grade=[3, 4] * 30)
    owner.upload(
        "uploads",
        people.to_csv(index=False).encode(),
        "pupils.csv",
        administration=owner.test["administration"],
        role="examinees",
    )
    calibration = owner.submit(model="dina")
    runs = [
        calibration,
        owner.submit("item-analysis"),
        owner.submit("fit", calibration),
        owner.submit("reports", calibration, make=["school"], group_by=["grade"]),
    ]
    for run in runs:
        assert (ended := owner.await_run(run))["state"] == "finished", ended


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        server, draft = Subskill(Path(folder)), Path(folder, "backup.zip")
        try:
            populate(Visitor(server))
            command = [*SUBSKILL, "backup", str(draft), f"--data-dir={server.data}"]
            subprocess.run(command, env=environment(), check=True)
        finally:
            server.stop()
        Path(__file__).with_name(f"format-{FORMAT_VERSION}.zip").write_bytes(draft.read_bytes())
