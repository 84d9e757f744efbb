"""Names that pages and options read without loading the estimation."""

METHODS = {
    "ctt": "Number correct",
    "uirt": "Unidimensional IRT",
    "augmented": "Augmented IRT",
    "mirt": "Multidimensional IRT",
}
BORROWING = ("augmented", "mirt")
"""The methods in which a domain's score draws on the examinee's other domains."""

MODELS = {
    "gpcm": "2PL and generalized partial credit",
    "rasch": "Rasch and partial credit",
    "graded": "2PL and graded response",
}
MOST_DOMAINS = 8
RESERVED = ("id", "name", "note")
"""Columns of the result tables, which no domain, composite or rule may be called."""
EVERYONE = "everyone"


def in_sentence(method: str) -> str:
    return METHODS[method][0].lower() + METHODS[method][1:]
