"""Every API error has a sentence in `detail`."""

from dataclasses import asdict
from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from analysis.types import InputError
from webapp.imports.choices import AmbiguityError
from webapp.options import flatten
from webapp.services.forms import ConflictError


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, ConflictError):
        return Response({"detail": str(error), "version": error.number}, 409)
    if isinstance(error, AmbiguityError):
        return Response(
            {"detail": str(error), "questions": list(map(asdict, error.questions))}, 400
        )
    if isinstance(error, InputError):
        return Response({"detail": str(error)}, 400)
    if isinstance(error, ValidationError):
        return Response({"detail": flatten(error.detail)}, 400)
    return exception_handler(error, context)
