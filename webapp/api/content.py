"""A form's passages, wording and coded features, and the routes of a coder with a link."""

from dataclasses import asdict, replace
from typing import Any

from django.urls import path, reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.response import Response

from analysis.names import repeated
from analysis.types import InputError, listed
from webapp.api.base import Fetching
from webapp.imports.content import LEVELS, Content, Passage, Wording, coded_feature
from webapp.imports.values import item_name
from webapp.models import Form
from webapp.options import Choice, Options
from webapp.services import codings, content
from webapp.views import features, texts
from webapp.views.base import read_sent


def _text(**options: Any) -> serializers.CharField:
    return serializers.CharField(allow_blank=True, **options)


class PassageEntry(Options):
    name = serializers.CharField(max_length=200)
    text = _text(default="")


class WordingEntry(Options):
    name = serializers.CharField(max_length=200)
    stem = _text(default="")
    options = serializers.ListField(child=_text(), default=list)
    key = _text(required=False, help_text="Left out, the item keeps its key.")
    passages = serializers.ListField(child=serializers.CharField(), default=list)


class SchemeEntry(Options):
    name = _text(default="", max_length=200)
    label = serializers.CharField(max_length=200)  # type: ignore[assignment]
    level = Choice(LEVELS)
    ordered = serializers.BooleanField(default=False)
    categories = serializers.ListField(child=serializers.CharField(), default=list)
    guide = _text(default="")


class FeatureCodes(Options):
    codes = serializers.DictField(
        child=serializers.DictField(child=_text()),
        default=dict,
        help_text="By feature, then by passage or item. An empty text removes a code.",
    )


class FormContent(FeatureCodes):
    version = serializers.IntegerField(default=None, help_text="A newer one refuses the change.")
    passages = PassageEntry(many=True, required=False)
    items = WordingEntry(many=True, required=False)
    scheme = SchemeEntry(many=True, required=False)


class ContentFile(Options):
    file = serializers.FileField()
    table = Choice(content.TABLES)


class CodesFile(Options):
    file = serializers.FileField()


class ImportedContent(FormContent):
    receipt = serializers.ListField(child=serializers.CharField())


class NewCoder(Options):
    name = serializers.CharField(max_length=200)


class Coder(NewCoder):
    page = serializers.CharField()
    api = serializers.CharField()


class CoderAgreement(Options):
    findings = serializers.ListField(child=serializers.CharField())
    caveats = serializers.ListField(child=serializers.CharField())
    agreement = serializers.ListField(child=serializers.DictField())
    disputed = serializers.ListField(child=serializers.DictField())


def _state(form: Form, coder: str = "") -> dict[str, Any]:
    """A coder sees only their own codes."""
    own = content.content_of(form)
    parts = {name: value for name, value in asdict(own).items() if name != "codings"}
    return parts | {"version": content.version_of(form), "codes": own.codes_of(coder)}


def _changes(given: dict[str, Any]) -> list[tuple[str, str, str]]:
    return [(name, *cell) for name, own in given["codes"].items() for cell in own.items()]


def _edited(own: Content, given: dict[str, Any]) -> Content:
    if "passages" in given:
        passages = [Passage(**entry) for entry in given["passages"]]
        for gone in own.texts.keys() - {passage.name for passage in passages}:
            own = own.with_passage(gone, None)
        own = replace(own, passages=passages)
    keys = {item.name: item.key for item in own.items}
    items = [
        Wording(**{"key": keys.get(name, ""), **entry, "name": name})
        for entry in given.get("items", [])
        for name in [item_name(entry["name"])]
    ]
    if twice := repeated(item.name for item in items):
        raise InputError(f"The item {listed(twice)} is given twice.")
    own = own.with_items(items)
    if "scheme" in given:
        own = own.with_scheme(list(map(coded_feature, given["scheme"])))
    return own.coded(_changes(given))


class ContentViewSet(Fetching, viewsets.GenericViewSet[Form]):
    queryset = Form.objects.none()
    pagination_class = None

    @extend_schema(methods=["get"], responses=FormContent)
    @extend_schema(methods=["patch"], request=FormContent, responses=FormContent)
    @extend_schema(
        methods=["post"], request={"multipart/form-data": ContentFile}, responses=ImportedContent
    )
    def texts(self, request: Any, pk: str) -> Response:
        """PATCH replaces `passages` and `scheme`, and merges `items` and `codes`.

        POST merges a file, which `table` says holds passages, items or codes.
        """
        form = self.get_object()
        if request.method == "POST":
            name, file = read_sent(request)
            what = ContentFile.clean(request.data.dict())["table"]
            receipt = content.import_table(form, what, name, file, request.user)
            return Response(_state(form) | {"receipt": receipt})
        if request.method == "PATCH":
            given = FormContent.clean(request.data)
            content.change(form, lambda own: _edited(own, given), request.user, given["version"])
        return Response(_state(form))

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.BINARY})
    def table(self, request: Any, pk: Any, name: str, extension: str) -> Any:
        """The table passages, items or codes, as csv or xlsx."""
        return texts.download(request, pk, name, extension)

    @extend_schema(request=FeatureCodes, responses=FormContent)
    def codes(self, request: Any, pk: str) -> Response:
        """Set the form's own codes, which also resolves disputes."""
        content.save_codes(form := self.get_object(), _changes(FeatureCodes.clean(request.data)))
        return Response(_state(form))

    @extend_schema(request=NewCoder, responses=Coder(many=True))
    def coders(self, request: Any, pk: str) -> Response:
        """POST adds one by `name`. Each has the secret address at which they code."""
        form = self.get_object()
        if request.method == "POST":
            codings.add_coder(form, NewCoder.clean(request.data)["name"])
        routes = {"page": "feature-coding", "api": "api-feature-coding"}
        return Response(
            [
                {"name": each.expert}
                | {
                    key: reverse(route, args=[content.coder_secret(each)])
                    for key, route in routes.items()
                }
                for each in form.codings.all()
            ]
        )

    @extend_schema(responses=CoderAgreement)
    def agreement(self, request: Any, pk: str) -> Response:
        """The coders' agreement on each feature, and their disputes."""
        result = content.content_of(self.get_object()).agreement()
        tables = {
            name: table.astype(object).where(table.notna(), None).to_dict("records")
            for name, table in result.tables.items()
        }
        return Response({"findings": result.findings, "caveats": result.caveats, **tables})


class CoderViewSet(viewsets.ViewSet):
    """The secret in the address is the only credential."""

    authentication_classes = ()
    permission_classes = ()

    @extend_schema(methods=["get"], responses=FormContent)
    @extend_schema(methods=["patch"], request=FeatureCodes, responses=FormContent)
    @extend_schema(
        methods=["post"], request={"multipart/form-data": CodesFile}, responses=FormContent
    )
    def coding(self, request: Any, token: str) -> Response:
        """The form's content with this coder's codes. PATCH merges codes, and POST a file."""
        coding = content.coder_with(token)
        if request.method == "POST":
            content.import_table(coding.form, "codes", *read_sent(request), None, coding)
        elif request.method == "PATCH":
            content.save_codes(coding.form, _changes(FeatureCodes.clean(request.data)), coding)
        if request.method in ("POST", "PATCH"):
            features.log_coding(coding)
        return Response(_state(coding.form, coding.expert))


def _route(address: str, action: str, methods: str, name: str) -> Any:
    view = ContentViewSet.as_view(dict.fromkeys(methods.split(), action))
    return path(f"forms/<uuid:pk>/{address}", view, name=name)


urlpatterns = [
    _route("texts/", "texts", "get patch post", "api-form-texts"),
    _route("texts/<slug:name>.<slug:extension>", "table", "get", "api-form-texts-table"),
    _route("features/", "codes", "patch", "api-form-features"),
    _route("features/coders/", "coders", "get post", "api-form-coders"),
    _route("features/agreement/", "agreement", "get", "api-form-feature-agreement"),
    path(
        "coding/<slug:token>/features/",
        CoderViewSet.as_view(dict.fromkeys(("get", "patch", "post"), "coding")),
        name="api-feature-coding",
    ),
]
