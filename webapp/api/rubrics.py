"""A form's rubric."""

from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.api.base import OBJECT, sends_file
from webapp.models import Form
from webapp.services import rubrics
from webapp.views.base import fetch, read_sent


class RubricViewSet(viewsets.ViewSet):
    @sends_file
    @extend_schema(methods=["put"], request=OBJECT)
    @extend_schema(responses=OBJECT)
    def rubric(self, request: Request, pk: str) -> Response:
        """PUT saves it from JSON, and POST from a file."""
        form = fetch(Form, request, pk)
        if request.method == "POST":
            rubrics.import_rubric(form, *read_sent(request))
        elif request.method == "PUT":
            rubrics.save_rubric(form, rubrics.typed_rubric(request.data))
        elif request.method == "DELETE":
            rubrics.save_rubric(form, None)
        return Response(rubrics.as_fields(rubrics.own_rubric(form)))
