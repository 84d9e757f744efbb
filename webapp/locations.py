"""Where the program's own files and an installation's data lie."""

import os
import secrets
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
"""Holds templates/ and static/: the package in a wheel, and the checkout otherwise."""


def data_folder() -> Path:
    """The installation's folder, made on first use and readable by its owner only."""
    folder = Path(os.environ.get("SUBSKILL_DATA_DIR") or user_data_path("subskill", False))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder.resolve()


def stored_secret(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists() or not path.read_text():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(50))
    return path.read_text()
