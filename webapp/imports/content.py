"""What a form says: its passages, the wording of its items, and their coded features."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_lowercase
from typing import Any

import pandas as pd

from analysis.names import absent, fold, repeated
from analysis.result import Result
from analysis.text.coding import Codes, compare_codes, settled
from analysis.text.scheme import SCHEME, CodedFeature
from analysis.types import InputError, listed
from webapp.imports.values import number, number_text, squeezed, words

LEVELS = {"passage": "Passage", "item": "Item", "item-by-passage": "Item by passage"}
MOST_PASSAGES, MOST_FEATURES, MOST_CHARACTERS = 1000, 100, 50_000
RESERVED = (
    "item",
    "passage",
    "text",
    "stem",
    "key",
    "difficulty",
    "se",
    "infit",
    "outfit",
    "biased",
    "note",
)
"""Columns that stand beside the features in tables."""

Change = tuple[str, str, str]
"""A feature, a passage or item, and its code, which is empty for none."""


@dataclass(frozen=True)
class Passage:
    name: str
    text: str = ""


@dataclass(frozen=True)
class Wording:
    """An item's own passage comes first."""

    name: str
    stem: str = ""
    options: list[str] = field(default_factory=list)
    key: str = ""
    passages: list[str] = field(default_factory=list)


def coded_feature(entry: Mapping[str, Any]) -> CodedFeature:
    """From its fields. A new one is named after its label."""
    if entry["level"] not in LEVELS:
        raise InputError(f"The level of {entry['label']} is one of {listed(LEVELS)}.")
    name = entry.get("name") or words(entry["label"]).replace(" ", "_")
    values: dict[str, Any] = {**entry, "name": name, "categories": tuple(entry["categories"])}
    return CodedFeature(**values)


def spelled(feature: CodedFeature, code: str) -> str | None:
    """The code as the scheme has it, or None if it has no such code."""
    value = number(code)
    plain = code if value is None else number_text(value)
    if not feature.categories:
        return None if value is None else plain
    known = {fold(kind): kind for kind in feature.categories}
    if set(known) == {"no", "yes"}:
        known |= dict.fromkeys(("0", "n", "false"), known["no"])
        known |= dict.fromkeys(("1", "y", "true"), known["yes"])
    return known.get(fold(code), known.get(fold(plain)))


@dataclass(frozen=True)
class Content:
    """`codes` are the form's own, which have the last word. `codings` are each coder's."""

    passages: list[Passage] = field(default_factory=list)
    items: list[Wording] = field(default_factory=list)
    scheme: list[CodedFeature] = field(default_factory=lambda: list(SCHEME))
    codes: Codes = field(default_factory=dict)
    codings: dict[str, Codes] = field(default_factory=dict)

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Content":
        return replace(
            cls(**content),
            passages=[Passage(**each) for each in content["passages"]],
            items=[Wording(**each) for each in content["items"]],
            scheme=list(map(coded_feature, content["scheme"])),
        )

    @property
    def texts(self) -> dict[str, str]:
        return {passage.name: passage.text for passage in self.passages}

    def units(self, feature: CodedFeature) -> list[str]:
        return list(self.texts) if feature.level == "passage" else [i.name for i in self.items]

    def feature(self, name: str) -> CodedFeature | None:
        """By its name or label, in any spelling."""
        known = {squeezed(each.label): each for each in self.scheme}
        return (known | {squeezed(each.name): each for each in self.scheme}).get(squeezed(name))

    def used(self, feature: CodedFeature) -> set[str]:
        """The codes that anyone has given."""
        everyone = (self.codes, *self.codings.values())
        return {code for own in everyone for code in own.get(feature.name, {}).values()}

    def code(self, feature: CodedFeature, unit: str) -> str:
        return settled(self.codes, self.codings, feature.name, unit)

    def codes_of(self, coder: str) -> Codes:
        """A coder's, or without a name the form's own."""
        return self.codings.get(coder, {}) if coder else self.codes

    def agreement(self) -> Result:
        units = {feature.name: self.units(feature) for feature in self.scheme}
        return compare_codes(self.codes, self.codings, units)

    def coded(self, changes: Iterable[Change], coder: str = "") -> "Content":
        codes = {name: dict(own) for name, own in self.codes_of(coder).items()}
        features = {feature.name: feature for feature in self.scheme}
        units = {f.name: {fold(unit): unit for unit in self.units(f)} for f in self.scheme}
        for name, unit, code in changes:
            if not (feature := features.get(name) or self.feature(name)):
                raise InputError(f"There is no feature {name}. There are {listed(features, 30)}.")
            if not (known := units[feature.name].get(fold(unit))):
                noun = "passage" if feature.level == "passage" else "item"
                raise InputError(f"There is no {noun} {unit} to code for {feature.label}.")
            own = codes.setdefault(feature.name, {})
            own.pop(known, None)
            if code and not (value := spelled(feature, code)):
                raise InputError(
                    f"{feature.label} of {known} is {code}. Write"
                    f" {' or '.join(feature.categories) or 'a number'}."
                )
            if code and value:
                own[known] = value
        if coder:
            return replace(self, codings=self.codings | {coder: codes})
        return replace(self, codes=codes)

    def recoded(
        self, units: Mapping[str, str] | None = None, codes: Codes | None = None
    ) -> "Content":
        """Without the codes of what is gone, and with new names for passages and for codes."""

        def kept(own: Codes) -> Codes:
            found: Codes = {}
            for feature in self.scheme:
                moved = (units or {}) if feature.level == "passage" else {}
                renamed, present = (codes or {}).get(feature.name, {}), set(self.units(feature))
                for unit, code in own.get(feature.name, {}).items():
                    if (unit := moved.get(unit, unit)) in present:
                        found.setdefault(feature.name, {})[unit] = renamed.get(code, code)
            return found

        codings = {coder: kept(own) for coder, own in self.codings.items()}
        return replace(self, codes=kept(self.codes), codings=codings)

    def with_scheme(self, scheme: Sequence[CodedFeature]) -> "Content":
        """Codes follow a category that is renamed in its place. Others in use must stay."""
        renamed: Codes = {}
        earlier = {feature.name: feature for feature in self.scheme}
        for new in scheme:
            if not (old := earlier.get(new.name)) or not (used := self.used(old)):
                continue
            if (old.level == "passage") != (new.level == "passage"):
                raise InputError(f"{old.label} is coded already, so its level cannot change so.")
            same_size = len(old.categories) == len(new.categories)
            pairs = zip(old.categories, new.categories, strict=True) if same_size else ()
            moved = {was: now for was, now in pairs if absent([now], old.categories)}
            renamed[new.name] = {code: spelled(new, code) or moved.get(code, "") for code in used}
            if lost := sorted(code for code, now in renamed[new.name].items() if not now):
                raise InputError(
                    f"{old.label} has codes of {listed(lost)}. Keep the category, or recode first."
                )
        return replace(self, scheme=list(scheme)).recoded(codes=renamed)

    def with_passage(self, was: str, passage: Passage | None) -> "Content":
        """Add a passage, or change or remove the one that `was` so named."""
        now = [passage] if passage else []
        passages = [new for old in self.passages for new in (now if old.name == was else [old])]

        def follow(names: list[str]) -> list[str]:
            return [n for old in names for n in ([p.name for p in now] if old == was else [old])]

        return replace(
            self,
            passages=passages if was in self.texts else passages + now,
            items=[replace(item, passages=follow(item.passages)) for item in self.items],
        ).recoded({was: passage.name} if passage else {})

    def with_items(self, items: Iterable[Wording]) -> "Content":
        """These in place of their namesakes, or at the end."""
        names = {fold(name): name for name in self.texts}
        merged = {fold(item.name): item for item in self.items}
        for item in items:
            if unknown := absent(item.passages, names):
                raise InputError(f"{item.name} needs the passage {listed(unknown)}. Add it first.")
            merged[fold(item.name)] = replace(
                item,
                name=merged.get(fold(item.name), item).name,
                passages=list(dict.fromkeys(names[fold(name)] for name in item.passages)),
            )
        return replace(self, items=list(merged.values()))

    def check(self) -> None:
        if len(self.passages) > MOST_PASSAGES or len(self.scheme) > MOST_FEATURES:
            raise InputError(
                f"A form can have {MOST_PASSAGES:,} passages and {MOST_FEATURES} coded features."
            )
        for noun, names in (
            ("passage", [passage.name for passage in self.passages]),
            ("feature", [squeezed(feature.name) for feature in self.scheme]),
            ("feature", [feature.label for feature in self.scheme]),
        ):
            if (twice := repeated(names)) or not all(names):
                raise InputError(
                    f"Give each {noun} a name of its"
                    f" own{f': {listed(twice)} is taken' * bool(twice)}."
                )
        if taken := [feature.label for feature in self.scheme if feature.name in RESERVED]:
            raise InputError(f"A feature cannot be called {listed(taken)}. Choose another name.")
        for passage in self.passages:
            if re.search("[;|]", passage.name) or len(passage.name) > 200:
                raise InputError(
                    f"Rename the passage {passage.name[:40]}: a name has at most 200 characters,"
                    " and no ; or |, which separate an item's passages."
                )
            if len(passage.text) > MOST_CHARACTERS:
                raise InputError(f"{passage.name} has over {MOST_CHARACTERS:,} characters.")
        if long := [item.name for item in self.items if len(item.options) > len(ascii_lowercase)]:
            raise InputError(f"{listed(long)} can have at most {len(ascii_lowercase)} options.")

    def _code_columns(self, of_passages: bool) -> dict[str, list[str]]:
        return {
            feature.name: [self.code(feature, unit) for unit in self.units(feature)]
            for feature in self.scheme
            if (feature.level == "passage") == of_passages
        }

    def passage_table(self) -> pd.DataFrame:
        texts = {"passage": list(self.texts), "text": list(self.texts.values())}
        return pd.DataFrame(texts | self._code_columns(True), dtype=str)

    def item_table(self) -> pd.DataFrame:
        width = max([4, *(len(item.options) for item in self.items)])
        rows = [
            [i.name, "; ".join(i.passages), i.stem, *(i.options + [""] * width)[:width], i.key]
            for i in self.items
        ]
        options = [f"option_{letter}" for letter in ascii_lowercase[:width]]
        table = pd.DataFrame(rows, columns=["item", "passage", "stem", *options, "key"])
        return table.assign(**self._code_columns(False)).astype(str)

    def code_table(self, coder: str = "") -> pd.DataFrame:
        """A row per passage and a row per item, to fill in and send back."""
        codes = self.codes_of(coder)
        places = [(name, "") for name in self.texts]
        places += [("; ".join(item.passages), item.name) for item in self.items]
        table = pd.DataFrame(places, columns=["passage", "item"])
        for feature in self.scheme:
            own = codes.get(feature.name, {})
            table[feature.name] = [
                own.get(item or passage, "") * ((feature.level == "passage") != bool(item))
                for passage, item in places
            ]
        return table.astype(str)
