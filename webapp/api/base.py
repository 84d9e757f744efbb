"""What the API's views share."""

from typing import Any

from webapp.views.base import fetch


class Fetching:
    """A member whose role is too low gets 403, as on the pages, and an outsider 404."""

    request: Any
    kwargs: Any
    queryset: Any

    def get_object(self) -> Any:
        return fetch(self.queryset.model, self.request, self.kwargs["pk"])
