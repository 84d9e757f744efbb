"""PostgreSQL, Redis and an S3 mock, each on a free loopback port."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar
from urllib.request import Request, urlopen

Value = TypeVar("Value")


def wait_for(condition: Callable[[], Value | None], seconds: float = 180) -> Value:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def program(name: str) -> str:
    """Debian keeps PostgreSQL's programs off the PATH."""
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]]))
    if not found:
        import pytest

        pytest.skip(f"needs the program {name}")
    return found


class Service:
    """It starts at once. `variables` point Subskill to it."""

    command: list[str]
    variables: dict[str, str]
    user: str | None = None

    def __init__(self) -> None:
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="subskill-service-"))
        self.prepare()
        self.start()

    def prepare(self) -> None:
        raise NotImplementedError

    def answers(self) -> bool:
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    def start(self) -> None:
        log = self.folder / "log.txt"
        with log.open("a") as file:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, user=self.user, stdout=file, stderr=file
            )
        wait_for(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, log.read_text()

    def stop(self, how: int = signal.SIGINT) -> None:
        self.process.send_signal(how)
        self.process.wait()

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


class PostgreSQL(Service):
    def prepare(self) -> None:
        self.password = secrets.token_hex(12)
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # it refuses to run as root
            self.user = "postgres"
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self.user)
        options = [
            "-U",
            "subskill",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
            "-E",
            "UTF8",
            "-N",
            "db",
        ]
        subprocess.run(
            [program("initdb"), *options],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )
        self.address = ["-h", "127.0.0.1", "-p", str(self.port)]
        self.command = [program("postgres"), "-D", "db", "-F", "-k", "", *self.address]
        self.url = f"postgres://subskill:{self.password}@127.0.0.1:{self.port}/postgres"
        self.variables = {"SUBSKILL_DATABASE_URL": self.url}

    def answers(self) -> bool:
        return not subprocess.call([program("pg_isready"), "-q", *self.address])


class Redis(Service):
    def prepare(self) -> None:
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        self.command = [program("redis-server"), "--save", "", *address]
        self.variables = {"SUBSKILL_BROKER_URL": f"redis://127.0.0.1:{self.port}/0"}

    def ask(self, *words: str) -> str:
        command = [program("redis-cli"), "-h", "127.0.0.1", "-p", str(self.port), *words]
        return subprocess.check_output(command, text=True).strip()


class S3(Service):
    """moto's server, with one bucket."""

    def prepare(self) -> None:
        self.command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", f"-p{self.port}"]
        self.variables = {
            "SUBSKILL_S3_BUCKET": "subskill",
            "SUBSKILL_S3_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "SUBSKILL_S3_REGION": "us-east-1",
            "SUBSKILL_S3_ACCESS_KEY": "dummy",
            "SUBSKILL_S3_SECRET_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _bucket(self, method: str) -> str:
        with urlopen(Request(f"http://127.0.0.1:{self.port}/subskill", method=method)) as answer:
            return answer.read().decode()

    def start(self) -> None:
        super().start()
        self._bucket("PUT")

    def keys(self) -> list[str]:
        return re.findall("<Key>(.*?)</Key>", self._bucket("GET"))
