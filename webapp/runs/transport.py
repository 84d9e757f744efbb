"""kombu's filesystem transport, with messages that appear whole."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: Any, **_options: Any) -> None:
        # kombu creates the message under its final name, and a worker that takes it before it is
        # written dies on the empty file.
        message = Path(self.data_folder_in) / f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg"
        draft = message.with_suffix(".part")
        try:
            draft.write_text(dumps(payload))
            draft.rename(message)
        finally:
            draft.unlink(missing_ok=True)


class Transport(filesystem.Transport):
    Channel = Channel
