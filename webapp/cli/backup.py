"""A whole installation as one ZIP file: a manifest, each table's rows, and the stored files."""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from django.core.files.storage import default_storage
from django.utils import timezone

from analysis.types import InputError, counted
from webapp.cli import database
from webapp.cli.processes import migrate
from webapp.cli.serve import sole_use
from webapp.formats import FORMAT_VERSION, check_format
from webapp.models import Run
from webapp.runs.sweep import requeue
from webapp.storage import Folder

_MANIFEST, _FILES = "manifest.json", "files"
_MOST_ROUNDS = 20

Listing = dict[str, tuple[int, datetime]]


def _listing() -> Listing:
    return {
        name: (default_storage.size(name), default_storage.get_modified_time(name))
        for name in Folder("").walk()
    }


def _mirror(copy: Path, copied: Listing, wanted: Listing) -> None:
    """Make `copy` hold the wanted files. `copied` records what it holds."""
    for name in [name for name in copied if copied[name] != wanted.get(name)]:
        (copy / name).unlink()
        del copied[name]
    for name in wanted.keys() - copied.keys():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        with default_storage.open(name) as source, (copy / name).open("wb") as target:
            shutil.copyfileobj(source, target)
        copied[name] = wanted[name]


def _stage(stage: Path) -> tuple[list[database.Migration], int]:
    """Rows of one moment, and every file that they point to. Returns the schema and file count.

    A file is written before a row points to it, so files that are listed after the rows are read
    are enough, unless one was deleted or rewritten meanwhile. Then the round is repeated, and
    copies only what has changed.
    """
    copied: Listing = {}
    for _ in range(_MOST_ROUNDS):
        try:
            _mirror(stage / _FILES, copied, _listing())
            migrations, after = database.dump(stage), _listing()
            if copied.items() <= after.items():
                _mirror(stage / _FILES, copied, after)
                return migrations, len(copied)
        except FileNotFoundError:
            continue
    raise InputError("The stored files kept changing. Back up again when less is going on.")


def backup(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    if not database.has_data():
        raise InputError("This installation has no data. Check --data-dir or the variables.")
    with tempfile.TemporaryDirectory(prefix=".subskill-", dir=path.parent) as temporary:
        stage, draft = Path(temporary, "stage"), Path(temporary, "draft")
        migrations, files = _stage(stage)
        manifest = {
            "format": FORMAT_VERSION,
            "subskill": version("subskill"),
            "created": timezone.now().isoformat(),
            "migrations": migrations,
        }
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))
                for member in sorted(filter(Path.is_file, stage.rglob("*"))):
                    archive.write(member, member.relative_to(stage))
                    member.unlink()
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
    print(f"The database and {counted(files, 'file')} are in {path}. It is not encrypted.")


def _schema(archive: zipfile.ZipFile) -> list[database.Migration]:
    if _MANIFEST not in archive.namelist() or archive.testzip():
        raise zipfile.BadZipFile
    manifest = json.loads(archive.read(_MANIFEST))
    check_format(manifest["format"])
    return [(app, name) for app, name in manifest["migrations"]]


def _unpack(archive: zipfile.ZipFile) -> int:
    migrations, store = _schema(archive), Folder("")
    if database.has_data() or any(store.walk()):
        raise InputError(
            "This installation has data, which a restore never overwrites. Restore into an empty"
            " database and an empty data folder or bucket."
        )
    database.rebuild(migrations)
    names = [name for name in archive.namelist() if name.startswith(f"{_FILES}/")]
    try:
        for name in names:
            store.write({name.removeprefix(f"{_FILES}/"): archive.open(name)})
        database.load(archive)
    except BaseException:
        store.delete()
        raise
    return len(names)


def restore(path: Path) -> None:
    try:
        with sole_use(), zipfile.ZipFile(path) as archive:
            files = _unpack(archive)
            migrate()
            requeue(Run.objects.all(), lost=False)
            Run.objects.filter(state=Run.QUEUED).update(published=None)
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or is not a backup of Subskill.") from None
    print(f"The database and {counted(files, 'file')} are restored. Unfinished runs start again.")
