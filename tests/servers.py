"""Real servers for the tests, each on a free loopback port."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, Request, build_opener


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


class Visitor:
    """The owner, at a real server, over HTTP."""

    def __init__(self, server):
        self.server, self.cookies = server, CookieJar()
        self.opener = build_opener(HTTPCookieProcessor(self.cookies))
        self.opener.open(server.link).close()
        account = {"username": "owner", "password1": "long enough 1", "password2": "long enough 1"}
        self.send(server.link.removeprefix(server.url), urlencode(account).encode())

    def send(self, path, body=None, content_type="application/x-www-form-urlencoded"):
        token = next(cookie.value for cookie in self.cookies if "csrf" in cookie.name)
        request = Request(
            self.server.url + path, body, {"X-CSRFToken": token, "Content-Type": content_type}
        )
        with self.opener.open(request) as response:
            return response.read()

    def api(self, path, content=None):
        body = None if content is None else json.dumps(content).encode()
        return json.loads(self.send(f"/api/{path}/", body, "application/json"))

    def upload(self, path, content, name="data.csv"):
        head = f'--edge\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
        body = head.encode() + content + b"\r\n--edge--\r\n"
        return json.loads(self.send(f"/api/{path}/", body, "multipart/form-data; boundary=edge"))

    def await_run(self, run, condition=lambda run: run["state"] not in ("queued", "running")):
        return wait_for(lambda: condition(now := self.api(f"runs/{run['id']}")) and now)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
