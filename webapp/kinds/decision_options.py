"""Scales, composites, cuts and rules as options: lists of rows, or the same in a short notation."""

import json
import re
from typing import Any

from rest_framework import serializers

from analysis.subscores.methods import METHODS
from analysis.subscores.standards import Standards
from analysis.types import InputError
from webapp.imports.values import number
from webapp.options import Choice, Names, Options, Pairs, RunOptions, Values

_MOST_ROWS, _LARGEST = 500, 1e9


class _Number(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        text = str(data).strip()
        if (value := number(text)) is None or not abs(value) < _LARGEST:
            raise serializers.ValidationError(f"{text or 'An empty cell'} is not a number.")
        return value


def _name(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=200, **options)


def _list(text: str, separator: str = ",") -> list[str]:
    return [part.strip() for part in text.split(separator)]


class _Row(Options):
    @classmethod
    def parse(cls, head: str, body: str) -> dict[str, Any]:
        """The fields, from what stands before and after the colon of the notation."""
        raise NotImplementedError


class _GroupRow(_Row):
    variable = _name(default="")
    values = Values(default=list)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if bool(attrs["variable"]) != bool(attrs["values"]):
            raise serializers.ValidationError({"values": "Give a variable and values, or neither."})
        return attrs

    @staticmethod
    def named(field: str, head: str) -> dict[str, Any]:
        """From "reading if grade=K|1"."""
        if not (group := re.fullmatch(r"(?:(.*) )?if ([^=]+)=(.+)", head)):
            return {field: head}
        return {field: group[1], "variable": group[2].strip(), "values": _list(group[3], "|")}


class _ScaleRow(_Row):
    measure = _name(default="")
    mean = _Number()
    sd = _Number()
    lowest = _Number(default=None)
    highest = _Number(default=None)
    decimals = serializers.IntegerField(min_value=0, max_value=4, required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return {"decimals": (attrs["sd"] < 10) + (attrs["sd"] < 3)} | attrs

    @classmethod
    def parse(cls, head: str, body: str) -> dict[str, Any]:
        names, numbers = ("mean", "sd", "lowest", "highest", "decimals"), _list(body)
        if len(numbers) > len(names):
            raise InputError("Write the mean and SD, then optionally lowest, highest and decimals.")
        return {"measure": head, **dict(zip(names, numbers, strict=False))}


class _CompositeRow(_GroupRow):
    name = _name()
    weights = Pairs(child=_Number(min_value=0))

    @classmethod
    def parse(cls, head: str, body: str) -> dict[str, Any]:
        parts = [part.partition("=") for part in _list(body)]
        weights = {domain.strip(): weight or 1 for domain, _, weight in parts}
        return cls.named("name", head) | {"weights": weights}


class _CutsRow(_GroupRow):
    measure = _name(default="")
    cuts = serializers.ListField(child=_Number(), min_length=1, max_length=11)

    @classmethod
    def parse(cls, head: str, body: str) -> dict[str, Any]:
        return cls.named("measure", head) | {"cuts": _list(body)}


class _ConditionRow(_Row):
    rule = _name()
    need = serializers.RegexField(
        r"^(all|any|[1-9][0-9]?)$",
        default="all",
        error_messages={"invalid": "Write all, any or a number."},
    )
    measures = Values(default=list)
    level = _name(default="")

    @classmethod
    def parse(cls, head: str, body: str) -> dict[str, Any]:
        body = body.removeprefix("at least ")
        what, _, level = body.rpartition(" at ") if " at " in body else (body, "", "")
        counted = re.fullmatch(r"(all|any|[0-9]+)(?: of (.+))?", what.strip())
        need, measures = (counted[1], counted[2]) if counted else ("all", what)
        return {
            "rule": head,
            "need": need,
            "measures": _list(measures) if measures else [],
            "level": level,
        }


class Rows(serializers.JSONField):
    """A list of rows, its JSON, or "head: body" for each, with semicolons between them."""

    def __init__(self, row: type[_Row]) -> None:
        super().__init__(required=False)
        self.row = row

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, str) and data.lstrip().startswith(("[", "{")):
            try:
                data = json.loads(data)
            except ValueError as error:
                raise serializers.ValidationError(f"The JSON cannot be read: {error}.") from None
        elif isinstance(data, str):
            data = list(filter(str.strip, re.split(r"[;\n]", data)))
        rows = data if isinstance(data, list) else [data]
        if len(rows) > _MOST_ROWS:
            raise serializers.ValidationError(f"The limit is {_MOST_ROWS} rows.")
        return [self._clean(place, row) for place, row in enumerate(rows, 1)]

    def _clean(self, place: int, row: Any) -> dict[str, Any]:
        try:
            if isinstance(row, str):
                head, _, body = row.rpartition(":")
                row = self.row.parse(head.strip(), body.strip())
            return self.row.clean(row)
        except InputError as error:
            raise serializers.ValidationError(f"In row {place}, {error}") from None


class StandardsOptions(RunOptions):
    """What is not given stays as in the earlier run, or has its default."""

    method = Choice(["auto", *METHODS], required=False)
    min_reliability = _Number(min_value=0, max_value=1, required=False)
    scales = Rows(_ScaleRow)
    composites = Rows(_CompositeRow)
    levels = Names(required=False, max_length=12)
    cuts = Rows(_CutsRow)
    rules = Rows(_ConditionRow)


class DecisionOptions(StandardsOptions):
    """With `for_domains` the standards are whole, and are checked before a run is queued.

    The editor sends it, so that a mistake is shown beside the entries and loses none of them.
    """

    for_domains = Names(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if domains := attrs.pop("for_domains", None):
            Standards.read(domains, attrs)
        return attrs
