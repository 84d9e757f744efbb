"""The options of profiles: those of the search, and what the user decides afterwards."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rest_framework import serializers

from analysis.mixtures.choices import BETWEEN, NOT_ASSESSED, Advice, Choices
from analysis.mixtures.models import MODELS, MOST_GROUPS
from analysis.names import fold
from analysis.types import InputError
from webapp.imports.values import number
from webapp.options import Choice, Names, RunOptions, texts

SEARCH = ("most_groups", "models", "effort", "time_limit")
WHO: dict[str, str | None] = {"any": None, "between": BETWEEN, "not assessed": NOT_ASSESSED}
"""Whom advice can be for, besides a group's number."""


class _Share(serializers.CharField):
    def to_internal_value(self, data: Any) -> Any:
        text = super().to_internal_value(data)
        value = number(text.removesuffix("%").strip())
        if value is None or not 0 <= (value := value / (100 if text.endswith("%") else 1)) <= 1:
            raise serializers.ValidationError("Give a share from 0 to 1, such as 0.3 or 30%.")
        return value


class ProfileOptions(RunOptions):
    """What is not given has its default, or stays as in the earlier run.

    `advice` and `courses` have keys such as 2, 2/pass, any/fail and between.
    """

    columns = Names(required=False)
    most_groups = serializers.IntegerField(min_value=1, max_value=MOST_GROUPS, required=False)
    models = Names(child=Choice([m.lower() for m in MODELS]), required=False, allow_empty=False)
    effort = serializers.IntegerField(min_value=1, max_value=100, required=False)
    time_limit = serializers.IntegerField(min_value=1, max_value=86_400, required=False)
    groups = serializers.IntegerField(min_value=1, max_value=MOST_GROUPS, required=False)
    model = Choice([model.lower() for model in MODELS], required=False)
    threshold = _Share(required=False)
    labels = texts()
    advice = texts()
    courses = texts()


def advice_key(entry: Advice) -> str:
    who = next((key for key, value in WHO.items() if value == entry.profile), entry.profile)
    return f"{who}/{entry.decision}" if entry.decision else str(who)


def _entry(key: str) -> Advice:
    who, _, decision = (part.strip() for part in key.partition("/"))
    if not who.isdecimal() and fold(who) not in WHO:
        raise InputError(
            f"Advice cannot be for {key}. Write a group's number, any, between or not assessed,"
            " and for one decision add it after a slash, as in 2/pass."
        )
    return Advice(profile=int(who) if who.isdecimal() else WHO[fold(who)], decision=decision)


def with_texts(choices: Choices, options: Mapping[str, Any]) -> Choices:
    """The given names, advice and courses replace the earlier ones. An empty text removes one."""
    if odd := [key for key in options["labels"] if not key.isdecimal()]:
        raise InputError(f"Labels go by group number, and {odd[0]} is none.")
    names = {**choices.names, **{int(key): name for key, name in options["labels"].items()}}
    entries = {fold(advice_key(entry)): entry for entry in choices.advice}
    for option, part in (("advice", "text"), ("courses", "courses")):
        for key, text in options[option].items():
            entry = _entry(key)
            known = fold(advice_key(entry))
            entries[known] = replace(entries.get(known, entry), **{part: text})
    advice = sorted(
        (entry for entry in entries.values() if entry.text or entry.courses),
        key=lambda entry: (entry.profile is None, bool(entry.decision)),
    )
    return replace(choices, names={n: name for n, name in names.items() if name}, advice=advice)
