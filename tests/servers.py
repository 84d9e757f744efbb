"""Real servers for the tests, each on a free loopback port."""

import os
import re
import signal
import subprocess
import sys
import time


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


class Subskill:
    """`subskill serve` on its own data folder."""

    def __init__(self, folder, command=(sys.executable, "-m", "webapp"), **variables):
        self.folder, self.command, self.variables = folder, list(command), variables
        self.start()

    def start(self):
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("SUBSKILL_")
        }
        self.folder.mkdir(exist_ok=True)
        self.log = self.folder / "log.txt"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", "--port", "0", "--data-dir", str(self.folder / "data")],
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=self.folder,
                env=inherited | self.variables,
            )

        def link():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"(http://127\.0\.0\.1:\d+)\S*\n", self.log.read_text())

        found = wait_for(link)
        self.link, self.url = found[0].strip(), found[1]

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.process.wait(30)
