"""Carrying on while the database or the storage is away."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import InterfaceError, OperationalError, close_old_connections, connection

OUTAGE = (OperationalError, InterfaceError)
_PATIENCE_SECONDS = 180

Value = TypeVar("Value")


def patiently(step: Callable[[], Value]) -> Value:
    """Repeat a step until the database is back, or has room. Doing it twice must be harmless."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return step()
        except OUTAGE:
            if time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.5)


@contextmanager
def logged(failure: str) -> Iterator[None]:
    """For one round of a loop that has to outlive any fault."""
    try:
        close_old_connections()
        yield
    except Exception:
        logging.getLogger(__name__).exception(failure)
