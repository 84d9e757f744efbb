"""What holds for every page: strict headers, and a plain message for bad input."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from analysis.types import InputError

View = Callable[[HttpRequest], HttpResponse]

# Plotly styles its plots inline, and draws a download through a blob. No script is inline.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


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
        if not isinstance(error, InputError):
            return None
        return render(request, "problem.html", {"problem": error}, status=400)
