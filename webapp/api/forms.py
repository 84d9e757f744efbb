"""Forms, with their items, Q-matrix and experts."""

from dataclasses import asdict
from typing import Any

from django.db.models import F, QuerySet
from django.http import Http404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.names import absent
from analysis.qmatrices.checks import check
from webapp.api.base import OBJECT, Fetching, query, sends_file
from webapp.api.qmatrices import QMatrixSerializer, qmatrix_state, sent_qmatrix
from webapp.imports.keys import USES, ItemKey
from webapp.models import Coding, Form, visible
from webapp.options import Options
from webapp.services import codings, content, forms, qmatrices
from webapp.services.accounts import workspace_of
from webapp.services.revision import revise
from webapp.views.base import fetch, read_sent

_LIST = {"type": "array", "items": {"type": "object"}}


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
    domain = serializers.CharField(allow_blank=True, default="")
    min_score = serializers.FloatField(allow_null=True, default=None)


class ItemsSerializer(Options):
    version = serializers.IntegerField(default=None)
    items = ItemSerializer(many=True, allow_empty=False)


class ExpertSerializer(Options):
    name = serializers.CharField(max_length=200)


class Restoring(Options):
    version = serializers.IntegerField(min_value=1)


class Copying(Options):
    form = serializers.UUIDField()


class RevisionSerializer(Options):
    name = serializers.CharField(max_length=200)
    rewritten = serializers.ListField(child=serializers.CharField(), default=list)
    removed = serializers.ListField(child=serializers.CharField(), default=list)


class FormViewSet(Fetching, viewsets.ModelViewSet[Form]):
    queryset = Form.objects.none()
    serializer_class = FormSerializer

    def get_queryset(self) -> QuerySet[Form]:
        return visible(Form, self.request.user).prefetch_related("administrations")

    def perform_create(self, serializer: serializers.BaseSerializer[Form]) -> None:
        serializer.save(workspace=workspace_of(self.request.user))

    def perform_destroy(self, instance: Form) -> None:
        forms.delete_form(instance)

    @sends_file
    @extend_schema(methods=["put"], request=ItemsSerializer)
    @extend_schema(responses=ItemsSerializer)
    @action(detail=True, methods=["get", "put", "post"])
    def items(self, request: Request, pk: str) -> Response:
        """PUT replaces the items from JSON; POST merges an item table sent as a file."""
        form = self.get_object()
        if request.method == "POST":
            content.import_item_table(form, *read_sent(request), request.user)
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

    @sends_file
    @extend_schema(methods=["put"], request=QMatrixSerializer)
    @extend_schema(responses=QMatrixSerializer, parameters=query("version", "An earlier one"))
    @action(detail=True, methods=["get", "put", "post"])
    def qmatrix(self, request: Request, pk: str) -> Response:
        """PUT saves a version from JSON, and POST from a file. GET takes ?version=N."""
        form, version = self.get_object(), None
        if request.method == "POST":
            qmatrices.save_qmatrix(form, sent_qmatrix(form, request), request.user)
        elif request.method == "PUT":
            qmatrix, base, extra = QMatrixSerializer.read(request.data)
            qmatrices.save_qmatrix(form, qmatrix, request.user, base, extra)
        elif number := request.query_params.get("version"):
            version = qmatrices.find_version(form, number)
        return Response(qmatrix_state(form, version))

    @sends_file
    @extend_schema(responses=OBJECT)
    @action(detail=True, methods=["post"], url_path="qmatrix/read")
    def read_qmatrix(self, request: Request, pk: str) -> Response:
        """What a file holds, without saving it."""
        return Response(sent_qmatrix(self.get_object(), request).to_json())

    @extend_schema(request=QMatrixSerializer, responses=OBJECT)
    @action(detail=True, methods=["post"], url_path="qmatrix/check")
    def check_qmatrix(self, request: Request, pk: str) -> Response:
        """The checks of a Q-matrix, saved or not. Pretest items are no part of them."""
        pretest = [key.item for key in self.get_object().item_keys() if key.use == "pretest"]
        qmatrix = QMatrixSerializer.read(request.data)[0]
        return Response(
            {"checks": list(map(asdict, check(qmatrix.only(absent(qmatrix.items, pretest)))))}
        )

    @extend_schema(responses={200: _LIST})
    @action(detail=True, methods=["get"], url_path="qmatrix/versions")
    def qmatrix_versions(self, request: Request, pk: str) -> Response:
        versions = self.get_object().qmatrix_versions
        return Response(
            versions.values("number", "reason", "created", "skills", saved_by=F("author__username"))
        )

    @extend_schema(request=ExpertSerializer, responses={200: _LIST})
    @action(detail=True, methods=["get", "post"])
    def experts(self, request: Request, pk: str) -> Response:
        """POST adds one by `name`. Each has the address at which their coding is read and saved."""
        form = self.get_object()
        if request.method == "POST":
            codings.add_expert(form, ExpertSerializer.clean(request.data)["name"])
        return Response(
            [
                {
                    "id": each.pk,
                    "name": each.expert,
                    "version": each.number,
                    "page": each.get_absolute_url(),
                    "api": reverse("api-coding", args=[each.token]),
                }
                for each in form.codings.all()
            ]
        )

    @extend_schema(request=RevisionSerializer, responses={201: FormSerializer})
    @action(detail=True, methods=["post"])
    def revise(self, request: Request, pk: str) -> Response:
        form = self.get_object()
        revised = revise(form, author=request.user, **RevisionSerializer.clean(request.data))
        return Response(FormSerializer(revised).data, 201)

    @extend_schema(request=Restoring, responses=QMatrixSerializer)
    @action(detail=True, methods=["post"], url_path="qmatrix/restore")
    def restore_qmatrix(self, request: Request, pk: str) -> Response:
        """Saves an earlier version as the newest."""
        form, number = self.get_object(), Restoring.clean(request.data)["version"]
        qmatrices.restore(form, qmatrices.find_version(form, number), request.user)
        return Response(qmatrix_state(form))

    @extend_schema(request=Copying, responses=QMatrixSerializer)
    @action(detail=True, methods=["post"], url_path="qmatrix/copy-skills")
    def copy_skills(self, request: Request, pk: str) -> Response:
        """Adds the skills of another `form` that this one lacks."""
        form, source = self.get_object(), fetch(Form, request, Copying.clean(request.data)["form"])
        qmatrices.copy_skills(source, form, request.user)
        return Response(qmatrix_state(form))

    @extend_schema(responses={204: None})
    @action(detail=True, methods=["delete"], url_path="experts/(?P<key>[^/]+)")
    def expert(self, request: Request, pk: str, key: str) -> Response:
        """Removes an expert, with their coding and their link."""
        if (coding := fetch(Coding, request, key)).form != self.get_object():
            raise Http404
        coding.delete()
        return Response(status=204)
