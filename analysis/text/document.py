"""A text as its language, sentences and words."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import regex

from analysis.text.catalogue import Scope
from analysis.text.layout import blocks, clean
from analysis.text.tagging import Word, tag
from analysis.types import InputError

_TOKEN = regex.compile(
    r"""(?:https?://|www\.)\S*[\w/]
    | [\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+
    | \p{L}(?:\.\p{L})+\b\.?
    | [\p{L}\p{N}][\p{L}\p{M}\p{N}]*
      (?:(?:['&-]|(?<=\d)[.,:/\u2044](?=\d))[\p{L}\p{N}][\p{L}\p{M}\p{N}]*)*
    | [.,;:?!()]""",
    regex.VERBOSE,
)
_CHARACTERS = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
# A few words often fit some other language a little better than English.
_ENGLISH_ODDS = 0.05


def characters(text: str) -> int:
    return sum(map(len, _CHARACTERS.findall(text)))


@dataclass(frozen=True)
class Sentence:
    text: str
    heading: bool

    @cached_property
    def tokens(self) -> list[str]:
        return _TOKEN.findall(self.text)

    @cached_property
    def forms(self) -> list[str]:
        """The words, in lower case."""
        return [token.casefold() for token in self.tokens if characters(token)]

    @cached_property
    def words(self) -> list[Word]:
        """The words, tagged as English."""
        return tag(self.tokens)


@dataclass(frozen=True)
class Document:
    language: str
    parts: list[Sentence]

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Without the headings, unless there is nothing else."""
        return [part for part in self.parts if not part.heading] or self.parts

    @cached_property
    def forms(self) -> list[str]:
        return [form for part in self.parts for form in part.forms]

    @cached_property
    def words(self) -> list[Word]:
        return [word for part in self.parts for word in part.words]

    @cached_property
    def characters(self) -> int:
        return sum(characters(part.text) for part in self.parts)

    @cached_property
    def scopes(self) -> set[Scope]:
        """The scopes of the features that hold for this text."""
        if sum(len(_UNSPACED.findall(part.text)) for part in self.parts) > 0.2 * self.characters:
            return {"any"}
        return {"any", "spaced", "english"} if self.language == "en" else {"any", "spaced"}


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def detect_language(text: str) -> str:
    """An ISO 639 code, or "" for a text without letters."""
    if not any(map(str.isalpha, text)):
        return ""
    chances: dict[str, float] = dict(_identifier().rank(" ".join(clean(text).split())))
    best = max(chances, key=chances.__getitem__)
    return "en" if chances["en"] >= _ENGLISH_ODDS * chances[best] else best


def read(text: str, language: str | None = None) -> Document:
    """`language` is a code such as "es" or "en-GB"; without one it is detected."""
    import sentencex

    code = regex.split("[-_]", language.strip().lower())[0] if language else detect_language(text)
    if language and not regex.fullmatch("[a-z]{2,3}", code):
        raise InputError(f'"{language}" is not a language code. Give one such as en, es or zh.')
    parts = [
        Sentence(sentence.strip(), block.heading)
        for block in blocks(clean(text))
        for sentence in sentencex.segment(code or "en", block.text)
        if characters(sentence)
    ]
    return Document(code, parts)
