"""Typst, with its fonts. Users' text goes in as JSON data, never as markup."""

import json
import threading
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal

from webapp.locations import ASSETS

_typesetting = threading.Lock()
_EAST_ASIAN = ("CJK", "HANGUL", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "FULLWIDTH", "BOPOMOFO")
_IN_BUILT_IN_FONT = 0x180


@cache
def _fonts() -> Any:
    import typst

    return typst.Fonts()


@cache
def _compiler(template: str) -> Any:
    import typst

    return typst.Compiler(ASSETS / "templates" / "reports" / f"{template}.typ", font_paths=_fonts())


def typeset(
    template: str, content: Mapping[str, Any], kind: Literal["pdf", "png"] = "pdf"
) -> list[bytes]:
    """One PDF, or a picture per page."""
    with _typesetting:
        made = _compiler(template).compile(
            sys_inputs={"report": json.dumps(content)}, format=kind, ppi=96
        )
    return made if isinstance(made, list) else [made]


def _characters(path: str, index: int) -> frozenset[int]:
    from fontTools.ttLib import TTFont

    with TTFont(path, fontNumber=index, lazy=True) as font:
        return frozenset(font.getBestCmap() or ())


def unprintable(texts: Iterable[str]) -> set[str]:
    """The characters that no installed font has."""
    missing = {
        ord(character)
        for character in set("".join(texts))
        if ord(character) >= _IN_BUILT_IN_FONT
        and unicodedata.category(character) not in ("Cf", "Zs", "Zl", "Zp")
        and "VARIATION" not in unicodedata.name(character, "")
    }
    families = {font.family: font for font in _fonts().fonts() if font.path} if missing else {}
    scripts = {font_for(chr(code)) for code in missing}
    for family in sorted(families, key=lambda name: not name.startswith(tuple(scripts))):
        if missing and "LastResort" not in family.replace(" ", ""):
            missing -= _characters(families[family].path, families[family].index)
    return set(map(chr, missing))


def font_for(character: str) -> str:
    """The free font to install for a character."""
    script = unicodedata.name(character, "LATIN").split()[0].split("-")[0]
    if script in _EAST_ASIAN or (
        unicodedata.category(character) == "Lo" and ord(character) >= 0x20000
    ):
        return "Noto Sans CJK"
    if unicodedata.category(character)[0] not in "LM":
        return "Noto Sans Symbols 2 or Noto Emoji"
    return (
        "Noto Sans" if script in ("LATIN", "GREEK", "CYRILLIC") else f"Noto Sans {script.title()}"
    )
