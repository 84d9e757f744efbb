"""A Q-matrix as JSON, and the routes of an expert, who has a link and no account."""

from dataclasses import fields
from typing import Any

import numpy as np
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.cdm.qmatrix import QMatrix
from webapp.api.base import OBJECT, sends_file
from webapp.imports.limits import MOST_ITEMS
from webapp.models import Coding, Form, QMatrixVersion
from webapp.options import QMatrixOptions
from webapp.services import codings, qmatrices
from webapp.views.base import read_sent


def _texts() -> serializers.DictField:
    return serializers.DictField(
        child=serializers.CharField(allow_blank=True, max_length=4000), default=dict
    )


class QMatrixSerializer(serializers.Serializer[Any]):
    version = serializers.IntegerField(default=None, allow_null=True)
    items = serializers.ListField(
        child=serializers.CharField(), max_length=MOST_ITEMS, allow_empty=False
    )
    skills = serializers.ListField(child=serializers.CharField(max_length=200))
    entries = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField(min_value=0, max_value=1))
    )
    reason = serializers.CharField(allow_blank=True, max_length=500, default="")
    descriptions = _texts()
    guides = _texts()
    advice = _texts()
    renamed = _texts()
    notes = serializers.DictField(child=_texts(), default=dict)

    @classmethod
    def read(cls, data: Any) -> tuple[QMatrix, int | None, qmatrices.Annotations]:
        """The Q-matrix, the version that it was edited from, and what goes with it."""
        serializer = cls(data=data)
        serializer.is_valid(raise_exception=True)
        given = serializer.validated_data
        items, skills, entries = given["items"], given["skills"], given["entries"]
        if len(entries) != len(items) or any(len(row) != len(skills) for row in entries):
            raise serializers.ValidationError(
                {"entries": "It needs a row per item and a number per skill."}
            )
        extra = qmatrices.Annotations(
            **{field.name: given[field.name] for field in fields(qmatrices.Annotations)}
        )
        return QMatrix(items, skills, np.array(entries, np.int8)), given["version"], extra


def qmatrix_state(form: Form, version: QMatrixVersion | None = None) -> dict[str, Any]:
    version = version or form.qmatrix_versions.first()
    marks = qmatrices.current_qmatrix(form, version).to_json()
    return {"version": version.number if version else 0, **marks, **qmatrices.skill_texts(version)}


def coding_state(coding: Coding) -> dict[str, Any]:
    """Nothing of the form's own marks and notes, nor of another expert's."""
    texts = qmatrices.skill_texts(coding.form.qmatrix_versions.first()) | {
        "notes": codings.notes_of(coding)
    }
    return {"version": coding.number, **codings.as_shown(coding).to_json(), **texts}


def sent_qmatrix(form: Form, request: Request) -> QMatrix:
    options = QMatrixOptions.clean(
        {name: value for name, value in request.POST.items() if name != "file"}
    )
    return qmatrices.qmatrix_from_file(form, *read_sent(request), **options)


class ExpertViewSet(viewsets.ViewSet):
    """The secret in the address is the only credential."""

    authentication_classes = ()
    permission_classes = ()

    @sends_file
    @extend_schema(methods=["put"], request=QMatrixSerializer)
    @extend_schema(responses=QMatrixSerializer)
    def coding(self, request: Request, token: str) -> Response:
        coding = get_object_or_404(Coding, token=token)
        if request.method == "POST":
            codings.save_coding(coding, sent_qmatrix(coding.form, request))
        elif request.method == "PUT":
            qmatrix, base, extra = QMatrixSerializer.read(request.data)
            codings.save_coding(coding, qmatrix, extra.notes, base)
        return Response(coding_state(coding))

    @sends_file
    @extend_schema(responses=OBJECT)
    def read(self, request: Request, token: str) -> Response:
        coding = get_object_or_404(Coding, token=token)
        qmatrix = sent_qmatrix(coding.form, request)
        codings.check_skills(coding, qmatrix)
        return Response(qmatrix.arranged(qmatrix.items, codings.as_shown(coding).skills).to_json())
