"""Every table as JSON lines, the same for SQLite and PostgreSQL.

The models are those of the migrations that the database has had, not those of this release. So a
backup is loaded into the schema that it was made from, and then migrated like any installation.
"""

import base64
import json
import zipfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.management.color import no_style
from django.db import DataError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from analysis.types import InputError

Migration = tuple[str, str]

_ONE_MOMENT = {"sqlite": "BEGIN", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
_ROWS_AT_ONCE = 200


def _applied() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def _known(migrations: Iterable[Migration], loader: MigrationLoader) -> list[Migration]:
    if not set(migrations) <= set(loader.disk_migrations):
        raise InputError("These data are from a later release of Subskill. Upgrade to open them.")
    return [each for each in migrations if each in loader.graph.nodes]


def _models(with_links: bool = True) -> list[Any]:
    """One for each table that the database has. Links are the many-to-many tables."""
    loader = MigrationLoader(connection)
    state = loader.project_state(_known(_applied(), loader))
    return [
        model
        for model in state.apps.get_models(include_auto_created=with_links)
        if model._meta.managed and not model._meta.proxy
    ]


def _carried() -> dict[str, Any]:
    """By their file's name. A session would let the holder of a backup sign in."""
    return {
        f"tables/{model._meta.label_lower}.jsonl": model
        for model in _models()
        if model._meta.app_label != "sessions"
    }


def has_data() -> bool:
    return any(
        model._base_manager.exists()
        for model in _models()
        if model._meta.app_label == "webapp" or model._meta.label == "auth.User"
    )


def _as_text(value: Any) -> str:
    """What a field's `to_python` reads back. Django's own encoder drops microseconds."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def dump(folder: Path) -> list[Migration]:
    """Write the rows of one moment, holding up no writer. Returns the migrations."""
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    with connection.cursor() as cursor:
        cursor.execute(_ONE_MOMENT[connection.vendor])
        try:
            for name, model in _carried().items():
                rows = model._base_manager.order_by("pk").values().iterator(_ROWS_AT_ONCE)
                with (folder / name).open("w", newline="\n") as file:
                    file.writelines(json.dumps(row, default=_as_text) + "\n" for row in rows)
            return _applied()
        finally:
            cursor.execute("ROLLBACK")


def rebuild(migrations: list[Migration]) -> None:
    """Replace the tables with empty ones, as these migrations make them."""
    targets, models = _known(migrations, MigrationLoader(None)), _models(with_links=False)
    with connection.schema_editor() as editor:
        for model in models:
            editor.delete_model(model)
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    recorder.flush()
    executor = MigrationExecutor(connection)
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in everything if (step[0].app_label, step[0].name) in targets]
    executor.migrate(targets, plan)


def _load_table(model: Any, lines: Iterable[bytes]) -> None:
    fields = {field.attname: field for field in model._meta.concrete_fields}
    for field in fields.values():
        field.auto_now = field.auto_now_add = False  # on a model that only this function uses
    rows = (
        model(**{name: fields[name].to_python(value) for name, value in json.loads(line).items()})
        for line in lines
    )
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        model._base_manager.bulk_create(batch)


def load(archive: zipfile.ZipFile) -> None:
    """All rows or none. Foreign keys are checked at the commit, so the order is free."""
    models = _carried()
    with transaction.atomic(), connection.cursor() as cursor:
        for name, model in models.items():
            try:
                with archive.open(name) as lines:
                    _load_table(model, lines)
            except (KeyError, DataError) as error:
                raise InputError(f"The backup's {name} cannot be loaded: {error}") from None
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
