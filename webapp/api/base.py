"""What the API's views share."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers

from webapp.options import Options
from webapp.views.base import fetch


class Fetching:
    """A member whose role is too low gets 403, as on the pages, and an outsider 404."""

    request: Any
    kwargs: Any
    queryset: Any

    def get_object(self) -> Any:
        return fetch(self.queryset.model, self.request, self.kwargs["pk"])


class File(Options):
    file = serializers.FileField()


OBJECT = OpenApiTypes.OBJECT
DOWNLOAD = {(200, "*/*"): OpenApiTypes.BINARY}
sends_file = extend_schema(methods=["post"], request={"multipart/form-data": File})


def query(name: str, description: str) -> list[OpenApiParameter]:
    return [OpenApiParameter(name, str, description=description)]
