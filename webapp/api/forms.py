"""Forms, with their items and Q-matrix."""

from dataclasses import asdict
from typing import Any

import numpy as np
from django.db.models import QuerySet
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.cdm.qmatrix import QMatrix
from analysis.types import InputError
from webapp.imports.keys import USES, ItemKey
from webapp.imports.limits import MOST_ITEMS
from webapp.models import Form, QMatrixVersion, visible
from webapp.options import Options, QMatrixOptions
from webapp.services import forms
from webapp.services.accounts import workspace_of
from webapp.views.base import read_sent


class FormSerializer(serializers.ModelSerializer[Form]):
    class Meta:
        model = Form
        fields = ["id", "name", "simulated", "revised_from", "administrations", "created"]
        read_only_fields = ["simulated", "revised_from", "administrations"]


class ItemSerializer(serializers.Serializer[Any]):
    item = serializers.CharField()
    key = serializers.CharField(allow_blank=True, default="")
    max_score = serializers.FloatField(allow_null=True, default=None)
    use = serializers.ChoiceField(list(USES), default="scored")
    missing = serializers.CharField(allow_blank=True, default="")
    text = serializers.CharField(allow_blank=True, default="")


class ItemsSerializer(Options):
    version = serializers.IntegerField(default=None)
    items = ItemSerializer(many=True, allow_empty=False)


class QMatrixSerializer(serializers.Serializer[Any]):
    version = serializers.IntegerField(default=None, allow_null=True)
    items = serializers.ListField(
        child=serializers.CharField(), max_length=MOST_ITEMS, allow_empty=False
    )
    skills = serializers.ListField(child=serializers.CharField(max_length=200))
    entries = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField(min_value=0, max_value=1))
    )
    descriptions = serializers.DictField(
        child=serializers.CharField(allow_blank=True, max_length=1000), default=dict
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        items, skills, entries = attrs["items"], attrs["skills"], attrs["entries"]
        if len(entries) != len(items) or any(len(row) != len(skills) for row in entries):
            raise serializers.ValidationError(
                {"entries": "It needs a row per item and a number per skill."}
            )
        return attrs | {"qmatrix": QMatrix(items, skills, np.array(entries, np.int8))}


class RevisionSerializer(Options):
    name = serializers.CharField(max_length=200)
    rewritten = serializers.ListField(child=serializers.CharField(), default=list)
    removed = serializers.ListField(child=serializers.CharField(), default=list)


def _content(qmatrix: QMatrix) -> dict[str, Any]:
    return {"items": qmatrix.items, "skills": qmatrix.skills, "entries": qmatrix.entries.tolist()}


def qmatrix_state(form: Form, version: QMatrixVersion | None = None) -> dict[str, Any]:
    version = version or form.qmatrix_versions.first()
    return {
        "version": version.number if version else 0,
        **_content(forms.current_qmatrix(form, version)),
        "descriptions": dict(form.skills.values_list("name", "description")),
    }


def _qmatrix_file(form: Form, request: Request) -> QMatrix:
    options = QMatrixOptions.clean(
        {name: value for name, value in request.POST.items() if name != "file"}
    )
    return forms.qmatrix_from_file(form, *read_sent(request), **options)


class FormViewSet(viewsets.ModelViewSet[Form]):
    serializer_class = FormSerializer

    def get_queryset(self) -> QuerySet[Form]:
        return visible(Form, self.request.user).prefetch_related("administrations")

    def perform_create(self, serializer: serializers.BaseSerializer[Form]) -> None:
        serializer.save(workspace=workspace_of(self.request.user))

    def perform_destroy(self, instance: Form) -> None:
        forms.delete_form(instance)

    @action(detail=True, methods=["get", "put", "post"])
    def items(self, request: Request, pk: str) -> Response:
        """PUT replaces the items from JSON; POST merges an item table sent as a file."""
        form = self.get_object()
        if request.method == "POST":
            forms.import_keys(form, *read_sent(request), request.user)
        elif request.method == "PUT":
            given = ItemsSerializer.clean(request.data)
            forms.save_keys(
                form, [ItemKey(**item) for item in given["items"]], request.user, given["version"]
            )
        version = form.key_versions.first()
        return Response(
            {
                "version": version.number if version else 0,
                "items": list(map(asdict, form.item_keys())),
            }
        )

    @action(detail=True, methods=["get", "put", "post"])
    def qmatrix(self, request: Request, pk: str) -> Response:
        """PUT saves a version from JSON, and POST from a file. GET takes ?version=N."""
        form, version = self.get_object(), None
        if request.method == "POST":
            forms.save_qmatrix(form, _qmatrix_file(form, request), request.user)
        elif request.method == "PUT":
            serializer = QMatrixSerializer(data=request.data)
            serializer.is_valid(raise_exception=True)
            given = serializer.validated_data
            forms.save_qmatrix(
                form, given["qmatrix"], request.user, given["version"], given["descriptions"]
            )
        elif number := request.query_params.get("version"):
            version = next(
                (each for each in form.qmatrix_versions.all() if str(each.number) == number), None
            )
            if not version:
                raise InputError(f"The Q-matrix has no version {number}.")
        return Response(qmatrix_state(form, version))

    @action(detail=True, methods=["post"], url_path="qmatrix/read")
    def read_qmatrix(self, request: Request, pk: str) -> Response:
        """What a file holds, without saving it."""
        return Response(_content(_qmatrix_file(self.get_object(), request)))

    @action(detail=True, methods=["post"])
    def revise(self, request: Request, pk: str) -> Response:
        form = self.get_object()
        revised = forms.revise(form, author=request.user, **RevisionSerializer.clean(request.data))
        return Response(FormSerializer(revised).data, 201)
