"""Everything on one computer: the web server, a worker per queue, and the sweep."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from django.conf import settings
from filelock import FileLock, Timeout

from analysis.types import InputError
from webapp.cli.processes import create_server, migrate, sweep_once
from webapp.models import Run
from webapp.runs.sweep import requeue
from webapp.runs.task import QUEUES
from webapp.services.accounts import entry_path

_HOST, _USUAL_PORT = "127.0.0.1", 8000


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((_HOST, 0))
        raise InputError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with"
            " --port."
        ) from None


def _start_worker(queue: str) -> "subprocess.Popen[bytes]":
    # Its own process group keeps the terminal's Ctrl-C from it: this process stops it in order.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "webapp", "worker", queue, "--supervised"],
        stdin=subprocess.PIPE,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def serve(port: int | None) -> None:
    try:
        with FileLock(settings.DATA_DIR / "serve.lock", timeout=0), _listen(port) as listener:
            _supervise(listener)
    except Timeout:
        raise InputError(
            f"Subskill is already running on the data in {settings.DATA_DIR}."
        ) from None


def _supervise(listener: socket.socket) -> None:
    migrate()
    requeue(Run.objects.all(), lost=True)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    workers = {queue: _start_worker(queue) for queue in QUEUES}
    threading.Thread(target=create_server(sockets=[listener]).run, daemon=True).start()
    link = f"http://{_HOST}:{listener.getsockname()[1]}{entry_path()}"
    print(f"Subskill is running. Open this link:\n\n    {link}\n")
    print(f"Your data are kept in {settings.DATA_DIR}\nPress Ctrl-C to stop.", flush=True)
    try:
        while True:
            for queue, worker in workers.items():
                if worker.poll() is not None:
                    requeue(Run.objects.filter(queue=queue), lost=True)
                    workers[queue] = _start_worker(queue)
            sweep_once()
            if stop.wait(1):
                break
    finally:
        for worker in workers.values():
            with suppress(OSError):
                worker.kill()
            worker.wait()
        requeue(Run.objects.all(), lost=False)
    print("Subskill has stopped. Unfinished runs start again next time.")
