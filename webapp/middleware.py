"""What holds for every page: strict headers, and a plain message for bad input or a full disk."""

from collections.abc import Callable

from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from analysis.types import InputError
from webapp.storage import DISK_IS_FULL, disk_is_full

View = Callable[[HttpRequest], HttpResponse]

# Plotly styles its plots inline, and draws a download through a blob. No script is inline.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def health(get_response: View) -> View:
    """/health/ says whether the database answers. It needs no sign-in, host name or TLS."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path != "/health/":
            return get_response(request)
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
        except Error:
            return HttpResponse("The database does not answer.", "text/plain", 503)
        return HttpResponse("ok", "text/plain")

    return middleware


def private_pages(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers["Content-Security-Policy"] = _POLICY
        response.headers["Cache-Control"] = "no-store"
        return response

    return middleware


class InputErrorPages(MiddlewareMixin):
    """For errors that a view does not show beside the user's own input."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if disk_is_full(error):
            if request.path.startswith("/api/"):
                return JsonResponse({"detail": DISK_IS_FULL}, status=507)
            return render(request, "problem.html", {"problem": DISK_IS_FULL}, status=507)
        if not isinstance(error, InputError):
            return None
        return render(request, "problem.html", {"problem": error}, status=400)
