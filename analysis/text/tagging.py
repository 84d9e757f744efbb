"""Parts of speech and lemmas of English words, in the CLAWS5 tag set."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

_CONTRACTION = re.compile(r"(.+?)(n't|'s|'re|'ve|'ll|'d|'m)", re.IGNORECASE)
_PUNCTUATION = frozenset(".,;:?!()")


@dataclass(frozen=True)
class Word:
    """A contraction is one word, with the base, lemma and tag of its first part."""

    form: str
    base: str
    lemma: str
    tag: str
    opens_clause: bool

    @property
    def is_name(self) -> bool:
        return self.tag == "NP0"

    @property
    def is_number(self) -> bool:
        return self.tag in ("CRD", "ORD") or any(map(str.isdigit, self.form))

    @property
    def is_content(self) -> bool:
        return self.tag.startswith(("NN", "NP", "VV", "AJ", "AV0")) and not self.is_number

    @property
    def is_argument(self) -> bool:
        return self.tag.startswith(("NN", "NP", "PNP", "PNX"))


@cache
def _tagger() -> Any:
    from importlib.resources import files

    from HanTa.HanoverTagger import HanoverTagger

    # Given a bare name, the tagger would unpickle a file of that name in the working directory.
    return HanoverTagger(str(files("HanTa") / "morphmodel_en.pgz"))


def _pieces(token: str) -> tuple[str, ...]:
    # The tagger's time grows steeply with the length of an unknown word.
    token = token[-30:]
    match = _CONTRACTION.fullmatch(token)
    return match.groups() if match else (token,)


def tag(tokens: list[str]) -> list[Word]:
    """The words among one sentence's tokens. Punctuation only informs the tags."""
    shouted = "".join(tokens).isupper()
    split = [_pieces(token.lower() if shouted else token) for token in tokens]
    tagged = _tagger().tag_sent([piece for pieces in split for piece in pieces])
    words, place, opens_clause = [], 0, True
    for token, pieces in zip(tokens, split, strict=True):
        base, lemma, part = tagged[place]
        if token not in _PUNCTUATION:
            words.append(
                Word(token.casefold(), base.casefold(), lemma.casefold(), part, opens_clause)
            )
        place += len(pieces)
        opens_clause = token in _PUNCTUATION
    return words
