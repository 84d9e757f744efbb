"""Everything on one computer: the web server, the workers, and the sweep."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from filelock import FileLock, Timeout

from analysis.types import InputError
from webapp.cli.processes import create_server, migrate, sweep_once, until_stopped
from webapp.cli.workers import Worker
from webapp.models import Run
from webapp.runs.sweep import requeue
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


@contextmanager
def sole_use() -> Iterator[None]:
    """Keeps a second server, or a restore, off the data folder."""
    try:
        lock = FileLock(settings.DATA_DIR / "serve.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Subskill is already running on the data in {settings.DATA_DIR}."
        ) from None
    with lock:
        yield


def serve(port: int | None, workers: int) -> None:
    """One of the workers is kept for short runs."""
    with sole_use(), _listen(port) as listener, ExitStack() as running:
        migrate()
        requeue(Run.objects.all(), lost=True)
        rounds = until_stopped()
        running.callback(requeue, Run.objects.all(), lost=False)
        for queue in ["short", *["long"] * (workers - 1)]:
            running.callback(Worker(queue).stop)
        threading.Thread(target=create_server(sockets=[listener]).run, daemon=True).start()
        link = f"http://{_HOST}:{listener.getsockname()[1]}{entry_path()}"
        print(f"Subskill is running. Open this link:\n\n    {link}\n")
        print(f"Your data are kept in {settings.DATA_DIR}\nPress Ctrl-C to stop.", flush=True)
        for _ in rounds:
            sweep_once()
    print("Subskill has stopped. Unfinished runs start again next time.")
