"""docker-compose.yml's commands, variables and health checks, on native PostgreSQL and Redis."""

import os
import re
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
import yaml

from tests.servers import children, environment
from tests.services import PostgreSQL, Redis, free_port, wait_for

COMPOSE = Path(__file__).parents[1] / "docker-compose.yml"
SERVICES: dict[str, Any] = yaml.safe_load(COMPOSE.read_text())["services"]


def variables_of(service: str, **given: str) -> dict[str, str]:
    """Filled in as Compose does it."""

    def fill(match: re.Match[str]) -> str:
        name, sign, default = match.groups()
        return given[name] if sign == "?" else given.get(name, default)

    own = SERVICES[service]["environment"]
    return {name: re.sub(r"\$\{(\w+):([-?])(.*?)\}", fill, text) for name, text in own.items()}


class Team:
    """Only addresses differ from the file. "long-worker 2" is a second copy of that service."""

    def __init__(self, folder: Path, database: PostgreSQL, broker: Redis) -> None:
        self.folder, self.database, self.broker = folder, database, broker
        self.data, self.port, self.secret = folder / "data", free_port(), secrets.token_hex(32)
        self.url = self.link = f"http://127.0.0.1:{self.port}"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def _local(self, text: str) -> str:
        addresses = {
            "0.0.0.0": "127.0.0.1",
            "8000": str(self.port),
            "@postgres/subskill": f"@127.0.0.1:{self.database.port}/postgres",
            "//redis/": f"//127.0.0.1:{self.broker.port}/",
        }
        return re.sub(
            r"0\.0\.0\.0|\b8000\b|@postgres/subskill|//redis/", lambda m: addresses[m[0]], text
        )

    def _container(self, name: str) -> dict[str, Any]:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        variables = variables_of(
            name.split()[0],
            SUBSKILL_SECRET_KEY=self.secret,
            POSTGRES_PASSWORD=self.database.password,
            SUBSKILL_HTTPS="false",
        )
        for url in ("SUBSKILL_DATABASE_URL", "SUBSKILL_BROKER_URL"):
            variables[url] = self._local(variables[url])
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return {
            "cwd": self.folder / name,
            "env": environment(**variables, SUBSKILL_DATA_DIR=str(self.data)),
        }

    def start(self, *names: str) -> None:
        for name in names:
            command = self._local(SERVICES[name.split()[0]]["command"]).split()
            where = self._container(name)
            with (where["cwd"] / "log.txt").open("a") as log:
                self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, **where)

    def stop(self, *names: str, how: int = signal.SIGTERM) -> list[int]:
        for name in names:
            self.processes[name].send_signal(how)
        return [self.processes.pop(name).wait(60) for name in names]

    def log(self, name: str) -> str:
        return (self.folder / name / "log.txt").read_text()

    def healthy(self, name: str) -> bool:
        assert self.processes[name].poll() is None, self.log(name)
        how, *words = SERVICES[name.split()[0]]["healthcheck"]["test"]
        command = ["sh", "-c"] * (how == "CMD-SHELL") + list(map(self._local, words))
        return not subprocess.call(command, stderr=subprocess.DEVNULL, **self._container(name))

    def child(self, queue: str) -> int | None:
        return children(self.processes[f"{queue}-worker"]).get(queue)

    def sql(self, statement: str) -> list[Any]:
        with psycopg.connect(self.database.url) as database:
            cursor = database.execute(statement.encode())
            return cursor.fetchall() if cursor.description else []


@contextmanager
def running_team(folder: Path, *others: str) -> Iterator[Team]:
    """The web server and, once it has migrated, the other services."""
    with PostgreSQL() as database, Redis() as broker:
        team = Team(folder, database, broker)

        def entry() -> re.Match[str] | None:
            assert team.processes["web"].poll() is None, team.log("web")
            return re.search(r"with the path (\S+)\n", team.log("web"))

        try:
            team.start("web")
            team.link += wait_for(entry)[1]
            team.start(*others)
            yield team
        finally:
            team.stop(*team.processes)
