"""The three kinds of process: web server, worker and scheduler."""

import logging
import os
import sys
import threading
import time
import warnings
from typing import Any

import waitress
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import DatabaseError, close_old_connections

from webapp.imports.limits import MOST_BYTES
from webapp.runs.sweep import sweep
from webapp.runs.task import app
from webapp.services.accounts import entry_path


def migrate() -> None:
    call_command("migrate", verbosity=0, interactive=False)


def create_server(**where: Any) -> Any:
    return waitress.create_server(
        get_wsgi_application(),
        threads=8,
        max_request_body_size=MOST_BYTES + 10**7,
        url_scheme="https" if settings.HTTPS else "http",
        **where,
    )


def web(host: str, port: int) -> None:
    migrate()
    server = create_server(host=host, port=port)
    print(
        f"Subskill listens on port {port}. Open its address with the path {entry_path()}",
        flush=True,
    )
    server.run()


def _leave_with_parent() -> None:
    """Standard input is a pipe from `subskill serve`, and closes however that process ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _warm_up() -> None:
    from analysis.cdm.calibration import Options, warm_up

    for model in ("gdina", "rrum"):
        warm_up(Options(model))


def worker(queue: str, supervised: bool) -> None:
    """One run at a time. The solo pool needs no fork, so it is the same on every system."""
    if supervised:
        threading.Thread(target=_leave_with_parent, daemon=True).start()
    threading.Thread(target=_warm_up, daemon=True).start()
    # Where this process runs as root, that is its owner's choice, and messages are only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    app.Worker(
        queues=[queue],
        pool_cls="solo",
        hostname=f"{queue}-{os.getpid()}",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def sweep_once() -> None:
    close_old_connections()
    try:
        sweep()
    except DatabaseError:
        logging.getLogger(__name__).exception("The sweep could not reach the database")


def scheduler() -> None:
    while True:
        sweep_once()
        time.sleep(5)
