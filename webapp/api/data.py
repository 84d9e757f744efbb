"""Uploads and administrations."""

import json
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.api.base import Fetching
from webapp.imports.choices import ROLES_IN
from webapp.models import Administration, DataVersion, Upload, visible
from webapp.options import Choice, FileOptions, Options
from webapp.services import data, erasure, uploads
from webapp.views.base import upload_target


class DataSerializer(serializers.ModelSerializer[DataVersion]):
    class Meta:
        model = DataVersion
        fields = [
            "number",
            "reason",
            "blank",
            "examinees",
            "items",
            "variables",
            "receipts",
            "created",
        ]


class AdministrationSerializer(serializers.ModelSerializer[Administration]):
    current = DataSerializer(source="data", read_only=True)

    class Meta:
        model = Administration
        fields = ["id", "form", "name", "date", "current", "created"]
        read_only_fields = ["form"]


class UploadSerializer(serializers.ModelSerializer[Upload]):
    form = serializers.UUIDField(source="administration.form_id")
    run = serializers.SerializerMethodField()

    class Meta:
        model = Upload
        fields = [
            "id",
            "form",
            "administration",
            "role",
            "name",
            "tag",
            "accepted",
            "choices",
            "preview",
            "run",
        ]

    def get_run(self, upload: Upload) -> str | None:
        run = uploads.reading(upload)
        return str(run.pk) if run else None


class Reading(Options):
    choices = serializers.JSONField(default=dict)
    accept = serializers.BooleanField(default=True)
    tag = serializers.CharField(default="", max_length=200)

    def validate_choices(self, value: Any) -> dict[str, Any]:
        try:
            return FileOptions.clean(json.loads(value) if isinstance(value, str) else value)
        except json.JSONDecodeError:
            raise serializers.ValidationError("It is not valid JSON.") from None


class NewUpload(Reading):
    file = serializers.FileField(allow_empty_file=True)
    form = serializers.UUIDField(default=None)
    administration = serializers.UUIDField(default=None)
    replaces = serializers.UUIDField(default=None)
    role = Choice(ROLES_IN, default=Upload.UNTOLD)


class Erasing(Options):
    ids = serializers.ListField(child=serializers.CharField(), allow_empty=False)


class AdministrationViewSet(
    Fetching,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.ReadOnlyModelViewSet[Administration],
):
    serializer_class = AdministrationSerializer
    queryset = Administration.objects.none()

    def get_queryset(self) -> QuerySet[Administration]:
        return visible(Administration, self.request.user).prefetch_related("data_versions")

    def perform_destroy(self, instance: Administration) -> None:
        erasure.delete_administration(instance)

    @extend_schema(request=Erasing, responses={204: None})
    @action(detail=True, methods=["post"])
    def erase(self, request: Request, pk: str) -> Response:
        """Removes these examinees from every version of the data and every result."""
        erasure.erase_examinees(self.get_object(), Erasing.clean(request.data)["ids"])
        return Response(status=204)


class UploadViewSet(Fetching, viewsets.ReadOnlyModelViewSet[Upload]):
    serializer_class = UploadSerializer
    queryset = Upload.objects.none()

    def get_queryset(self) -> QuerySet[Upload]:
        return visible(Upload, self.request.user).select_related("administration__form")

    def _read(self, upload: Upload, given: dict[str, Any], status: int) -> Response:
        """202 while a worker reads the file; 400, with the draft kept, when it needs a choice."""
        uploads.label(upload, given["tag"])
        uploads.process(
            upload, upload.choices | given["choices"], given["accept"], self.request.user
        )
        content = UploadSerializer(upload).data
        if not upload.preview:
            return Response(content, 202)
        texts = [
            upload.preview["error"],
            *(question["text"] for question in upload.preview["questions"]),
        ]
        if given["accept"] and not upload.accepted:
            return Response(
                {"detail": f"{upload.name}: {' '.join(filter(None, texts))}", **content}, 400
            )
        return Response(content, status)

    @extend_schema(
        request={"multipart/form-data": NewUpload},
        responses=dict.fromkeys((201, 202), UploadSerializer),
    )
    def create(self, request: Request) -> Response:
        given = NewUpload.clean(request.data)
        target = upload_target(request, given)
        return self._read(uploads.receive(target, given["file"], given["role"]), given, 201)

    @extend_schema(request=Reading)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Read a draft under further choices. For an imported file, this makes a corrected copy."""
        upload, given = self.get_object(), Reading.clean(request.data)
        return self._read(uploads.reopen(upload) if upload.accepted else upload, given, 200)

    def destroy(self, request: Request, pk: str) -> Response:
        upload = self.get_object()
        if upload.accepted:
            data.remove(upload, request.user)
        else:
            uploads.discard(upload)
        return Response(status=204)
