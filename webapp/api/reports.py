"""A form's settings for reports."""

from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.types import InputError
from webapp.api.base import OBJECT, sends_file
from webapp.imports.wording import read_logo
from webapp.kinds.reports import ReportOptions
from webapp.models import Form
from webapp.reports.wording import DEFAULTS
from webapp.services import reports
from webapp.views.base import fetch, read_sent


class ReportSettingsViewSet(viewsets.ViewSet):
    @extend_schema(request=ReportOptions, responses=OBJECT)
    def options_of(self, request: Request, pk: str) -> Response:
        form = fetch(Form, request, pk)
        if request.method == "PATCH":
            if not isinstance(request.data, dict):
                raise InputError("Options are an object of names and values.")
            reports.save_settings(form, dict(request.data.items()))
        return Response(
            reports.settings(form) | {"logo": bool(form.logo), "default_wording": DEFAULTS}
        )

    @sends_file
    @extend_schema(responses={204: None})
    def logo(self, request: Request, pk: str) -> Response:
        form = fetch(Form, request, pk)
        reports.save_logo(
            form, read_logo(read_sent(request)[1]) if request.method == "POST" else ""
        )
        return Response(status=204)
