"""Features that people code, and a scheme to start from.

Its variables and categories follow a study of text and item features in the reading section of the
Michigan English Test.
"""

from dataclasses import dataclass

from analysis.names import repeated
from analysis.text.catalogue import Level
from analysis.types import InputError, listed


@dataclass(frozen=True)
class CodedFeature:
    """The categories of an ordered feature run from low to high. Without any it is a number."""

    name: str
    label: str
    level: Level
    ordered: bool
    categories: tuple[str, ...]
    guide: str

    def __post_init__(self) -> None:
        if len(self.categories) == 1:
            raise InputError(f"{self.label} needs at least two categories. Add one.")
        if twice := repeated(self.categories):
            raise InputError(f"{self.label} lists {listed(twice)} twice. Keep one of each.")


SCHEME = (
    CodedFeature(
        "section",
        "Section",
        "passage",
        False,
        ("A", "B", "C"),
        "The part of the test, or type of text, that the passage belongs to.",
    ),
    CodedFeature(
        "domain",
        "Domain",
        "passage",
        False,
        ("public", "occupational", "educational"),
        "Where a reader would meet the text: out and about, at work or while studying.",
    ),
    CodedFeature(
        "topic",
        "Topic",
        "passage",
        False,
        (
            "health and psychology",
            "environment",
            "economics and jobs",
            "science and technology",
            "everyday life",
        ),
        "What most of the passage is about; food, travel, leisure and the arts are everyday life.",
    ),
    CodedFeature(
        "nonverbal",
        "Non-verbal information",
        "passage",
        False,
        ("no", "yes"),
        "Yes if a picture, chart or table comes with the passage, even as decoration.",
    ),
    CodedFeature(
        "texts_needed",
        "Texts needed",
        "item-by-passage",
        False,
        ("one", "several"),
        "Several if no single passage is enough to find the answer.",
    ),
    CodedFeature(
        "item_reference",
        "Item reference",
        "item-by-passage",
        False,
        ("whole text", "specific part"),
        "Specific part if the stem sends the reader to a paragraph, line or sentence.",
    ),
    CodedFeature(
        "subskill",
        "Subskill",
        "item-by-passage",
        False,
        ("global", "local", "inferential"),
        "Global for gist or purpose, local for a detail or a word, inferential for what is"
        " implied.",
    ),
    CodedFeature(
        "explicitness",
        "Explicitness",
        "item-by-passage",
        False,
        ("explicit", "implicit"),
        "Explicit if the passage says the answer, in any wording; implicit if it must be worked"
        " out.",
    ),
    CodedFeature(
        "location",
        "Location",
        "item-by-passage",
        False,
        ("early", "middle", "late", "entire text", "several texts"),
        "The third of the passage, by words, in which the needed information last appears.",
    ),
    CodedFeature(
        "relevant_share",
        "Share of relevant text",
        "item-by-passage",
        True,
        ("up to 25%", "26 to 50%", "51 to 75%", "over 75%"),
        "Count the words that a reader needs for the answer, and divide by all the words.",
    ),
    CodedFeature(
        "plausible_distractors",
        "Plausible distractors",
        "item-by-passage",
        True,
        ("0", "1", "2", "3"),
        "How many wrong options draw on words or ideas that the passage holds or suggests.",
    ),
    CodedFeature(
        "abstractness",
        "Abstractness",
        "item-by-passage",
        True,
        ("most concrete", "highly concrete", "intermediate", "highly abstract", "most abstract"),
        "What is asked for, in order: a person or thing; an amount, time or quality; a manner, aim"
        " or condition; a cause, result or evidence; a theme, likeness or difference.",
    ),
)
