"""The computed features of passages."""

from collections.abc import Mapping

import pandas as pd

from analysis.text import indices
from analysis.text.catalogue import PASSAGE_FEATURES
from analysis.text.document import Document, read
from analysis.text.embedding import ModelUnavailable
from analysis.text.measuring import Measure, as_table, measured
from analysis.types import Progress, no_progress

_MEASURES: dict[str, Measure] = {
    "words": lambda document: len(document.forms),
    "characters": lambda document: document.characters,
    "sentence_length": indices.sentence_length,
    "syntactic_similarity": indices.syntactic_similarity,
    "lexical_density": indices.lexical_density,
    "mtld": indices.mtld,
    "plex_lambda": indices.plex_lambda,
    "word_length": indices.word_length,
    "word_frequency": indices.word_frequency,
    "familiar_words": indices.familiar_words,
    "polysemy": indices.polysemy,
    "argument_overlap": indices.argument_overlap,
    "connectives": indices.connectives,
    "concreteness": indices.concreteness,
    "flesch": indices.flesch,
}


class _SemanticSimilarity:
    """Remembers a failed download, so that a table waits for the network only once."""

    missing = ""

    def __call__(self, document: Document) -> float:
        if not self.missing:
            try:
                return indices.semantic_similarity(document)
            except ModelUnavailable as model:
                self.missing = str(model)
        raise indices.Undefined(
            f"the sentence model {self.missing} could not be downloaded; run this again with an"
            " internet connection, which is needed only once"
        )


def passage_features(
    texts: Mapping[str, str], language: str | None = None, progress: Progress = no_progress
) -> pd.DataFrame:
    """A row for each named text: passage, language, a column for each feature, and note.

    A feature that does not hold for a text is NaN, and the note says why. The language is
    detected for each text, unless its code is given.
    """
    measures = _MEASURES | {"semantic_similarity": _SemanticSimilarity()}
    rows = {}
    for done, (name, text) in enumerate(texts.items()):
        progress(done / len(texts), "Measuring the passages")
        rows[name] = measured(read(text, language), measures)
    return as_table("passage", rows, PASSAGE_FEATURES)
