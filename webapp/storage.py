"""Folders of files behind Django's storage API, for the server and the command line alike."""

import errno
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO

from django.core.files.base import ContentFile, File
from django.core.files.storage import Storage, default_storage

DISK_IS_FULL = "The disk is full. Free some space and try again."


def disk_is_full(error: BaseException) -> bool:
    """Whether a file, SQLite or PostgreSQL had no room."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    driver = error.__cause__
    return (
        getattr(driver, "sqlite_errorname", "") == "SQLITE_FULL"
        or getattr(driver, "sqlstate", "") == "53100"
    )


@dataclass(frozen=True)
class Folder:
    """Files are written once, to a folder that no row points to yet. "" is the whole store."""

    path: str
    storage: Storage = default_storage

    def _inside(self, name: str) -> str:
        return f"{self.path}/{name}" if self.path else name

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self._inside(name), self.storage)

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return bytes(file.read())

    def open(self, name: str) -> IO[bytes]:
        return self.storage.open(self._inside(name))

    def write(self, files: Mapping[str, bytes | IO[bytes]]) -> None:
        """A file that cannot be written whole is not left behind."""
        for name, content in files.items():
            with (
                ContentFile(content) if isinstance(content, bytes) else File(content, name) as file
            ):
                try:
                    self.storage.save(self._inside(name), file)
                except OSError:
                    self.storage.delete(self._inside(name))
                    raise

    def _listed(self) -> tuple[list[str], list[str]]:
        try:
            return self.storage.listdir(self.path)
        except FileNotFoundError:
            return [], []

    def walk(self) -> Iterator[str]:
        """The storage's name for each file in it, at any depth."""
        folders, files = self._listed()
        yield from map(self._inside, files)
        for name in folders:
            yield from (self / name).walk()

    def delete(self) -> None:
        folders, files = self._listed()
        for name in folders:
            (self / name).delete()
        for name in files:
            self.storage.delete(self._inside(name))
        if self.path:
            self.storage.delete(self.path)
