"""Folders of files behind Django's storage API, for the server and the command line alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO

from django.core.files.base import ContentFile, File
from django.core.files.storage import Storage, default_storage


@dataclass(frozen=True)
class Folder:
    """Files are written once, to a folder that no row points to yet."""

    path: str
    storage: Storage = default_storage

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.path}/{name}", self.storage)

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return bytes(file.read())

    def open(self, name: str) -> IO[bytes]:
        return self.storage.open(f"{self.path}/{name}")

    def write(self, files: Mapping[str, bytes | IO[bytes]]) -> None:
        for name, content in files.items():
            with (
                ContentFile(content) if isinstance(content, bytes) else File(content, name) as file
            ):
                self.storage.save(f"{self.path}/{name}", file)

    def delete(self) -> None:
        try:
            folders, files = self.storage.listdir(self.path)
        except FileNotFoundError:
            return
        for name in folders:
            (self / name).delete()
        for name in files:
            self.storage.delete(f"{self.path}/{name}")
        self.storage.delete(self.path)
