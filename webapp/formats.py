"""The version of the format of every file that Subskill stores."""

from analysis.types import InputError

FORMAT_VERSION = 1


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            "These data were stored by a later release of Subskill. Upgrade to open them."
        )
