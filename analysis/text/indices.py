"""The formulas. Each raises `Undefined`, with the reason, for a text that it cannot measure."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations, pairwise
from statistics import fmean

from analysis.text import lexicon
from analysis.text.connectives import count_connectives
from analysis.text.document import Document, Sentence, characters
from analysis.text.embedding import embed
from analysis.text.tagging import Word

MTLD_RATIO, MTLD_FEWEST_WORDS = 0.72, 50
PLEX_SEGMENT, PLEX_EASY = 10, 1000
FAMILIAR = 2000


class Undefined(Exception):
    """Its message completes the sentence "No value, because ..."."""


def _several(document: Document) -> list[Sentence]:
    if len(document.sentences) < 2:
        raise Undefined("the text has only one sentence")
    return document.sentences


def _vocabulary(document: Document) -> list[Word]:
    words = [word for word in document.words if word.is_content and not word.is_name]
    if not words:
        raise Undefined("the text has no content words other than names")
    return words


def word_length(document: Document) -> float:
    return fmean(map(characters, document.forms))


def sentence_length(document: Document) -> float:
    return fmean(len(sentence.forms) for sentence in document.sentences)


def syntactic_similarity(document: Document) -> float:
    """Mean over pairs of sentences of shared / (size 1 + size 2 - shared), for bags of bigrams.

    A word's class is the first two letters of its tag. The start and end of a sentence count.
    """
    bags = [
        Counter(pairwise(["start", *(word.tag[:2] for word in sentence.words), "end"]))
        for sentence in _several(document)
    ]
    return fmean((a & b).total() / (a | b).total() for a, b in combinations(bags, 2))


def lexical_density(document: Document) -> float:
    return fmean(word.is_content for word in document.words)


def _factors(forms: Sequence[str]) -> float:
    whole, length, ratio = 0, 0, 1.0
    seen: set[str] = set()
    for form in forms:
        seen.add(form)
        length += 1
        ratio = len(seen) / length
        if ratio < MTLD_RATIO:
            whole, length, ratio, seen = whole + 1, 0, 1.0, set()
    return whole + (1 - ratio) / (1 - MTLD_RATIO)


def mtld(document: Document) -> float:
    """Words per factor, averaged over both directions (McCarthy and Jarvis's MTLD).

    A factor ends when its type-token ratio falls below 0.72; the rest counts (1 - ratio) / 0.28.
    """
    forms = document.forms
    if len(forms) < MTLD_FEWEST_WORDS:
        raise Undefined(f"the text has fewer than {MTLD_FEWEST_WORDS} words")
    if len(set(forms)) == len(forms):
        raise Undefined("no word occurs twice")
    return fmean(len(forms) / _factors(order) for order in (forms, forms[::-1]))


def plex_lambda(document: Document) -> float:
    """The maximum-likelihood Poisson mean of hard words in whole ten-word segments."""
    segments = len(document.words) // PLEX_SEGMENT
    if not segments:
        raise Undefined(f"the text has fewer than {PLEX_SEGMENT} words")
    hard = sum(
        not (word.is_name or word.is_number or lexicon.is_common(word, PLEX_EASY))
        for word in document.words[: segments * PLEX_SEGMENT]
    )
    return hard / segments


def word_frequency(document: Document) -> float:
    return fmean(map(lexicon.zipf, _vocabulary(document)))


def familiar_words(document: Document) -> float:
    return fmean(lexicon.is_common(word, FAMILIAR) for word in _vocabulary(document))


def _mean_norm(document: Document, name: str) -> float:
    table = lexicon.norms(name)
    values = [table.get(word.lemma) or table.get(word.base) for word in _vocabulary(document)]
    if not any(values):
        raise Undefined(f"the table of {name} has none of the content words")
    return fmean(filter(None, values))


def polysemy(document: Document) -> float:
    return _mean_norm(document, "senses")


def concreteness(document: Document) -> float:
    return _mean_norm(document, "concreteness")


def argument_overlap(document: Document) -> float:
    arguments = [
        {word.lemma for word in sentence.words if word.is_argument}
        for sentence in _several(document)
    ]
    return fmean(bool(one & other) for one, other in pairwise(arguments))


def semantic_similarity(document: Document) -> float:
    """For n unit vectors with sum s, the mean cosine of the pairs is (s.s - n) / (n (n - 1))."""
    vectors = embed([sentence.text for sentence in _several(document)])
    total, count = vectors.sum(axis=0), len(vectors)
    return float(total @ total - count) / (count * (count - 1))


def connectives(document: Document) -> float:
    found = sum(count_connectives(part.words) for part in document.parts)
    return 1000 * found / len(document.forms)


def flesch(document: Document) -> float:
    """206.835 - 1.015 words / sentences - 84.6 syllables / words, not clipped to 0 to 100."""
    forms = [form for sentence in document.sentences for form in sentence.forms]
    return 206.835 - 1.015 * sentence_length(document) - 84.6 * fmean(map(lexicon.syllables, forms))


def overlap(key: Document, others: Collection[Document]) -> float:
    """The share of the key's words that occur in any of the other texts."""
    if not key.forms:
        raise Undefined("the key has no words")
    known = {form for other in others for form in other.forms}
    return fmean(form in known for form in key.forms)
