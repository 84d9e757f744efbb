"""The item editor, and corrections made from an item analysis."""

from dataclasses import asdict
from itertools import zip_longest
from urllib.parse import urlencode
from uuid import UUID

import pandas as pd
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from analysis.types import InputError
from webapp.downloads import table_file
from webapp.imports.keys import USES, ItemKey, key_from_cells
from webapp.imports.values import item_name, number
from webapp.models import Form, Run
from webapp.services import content, forms, runs
from webapp.views.base import fetch, read_sent, text

_FIELDS = ("item", "key", "min_score", "max_score", "domain", "use", "missing", "text")
_LIMITS = ("min_score", "max_score")


def editor(request: HttpRequest, pk: UUID) -> HttpResponse:
    form = fetch(Form, request, pk)
    version = form.key_versions.first()
    base, problem = version.number if version else 0, ""
    rows = [
        row | {name: "" if row[name] is None else f"{row[name]:g}" for name in _LIMITS}
        for row in map(asdict, form.item_keys())
    ]
    if request.method == "POST":
        try:
            if request.FILES:
                if receipt := content.import_item_table(form, *read_sent(request), request.user):
                    messages.success(request, " ".join(receipt))
            else:
                columns = [
                    [cell.replace("\0", "").strip() for cell in request.POST.getlist(name)]
                    for name in _FIELDS
                ]
                rows = [
                    dict(zip(_FIELDS, cells, strict=True))
                    for cells in zip_longest(*columns, fillvalue="")
                ]
                added = [
                    ItemKey(item_name(line.strip()))
                    for line in text(request, "new").splitlines()
                    if line.strip()
                ]
                base = int(number(text(request, "base")) or 0)
                forms.save_keys(form, [*map(key_from_cells, rows), *added], request.user, base)
        except forms.ConflictError as error:
            base, problem = (
                error.number,
                f"{error} Save again to replace it with yours, or reload the page to see theirs.",
            )
        except InputError as error:
            problem = str(error)
        else:
            messages.success(request, "The items and their key are saved.")
            return redirect("items", pk)
    administration = form.administrations.filter(data_versions__isnull=False).first()
    context = {
        "form": form,
        "rows": rows,
        "base": base,
        "uses": USES,
        "domains": list(dict.fromkeys(row["domain"] for row in rows if row["domain"])),
        "problem": problem,
        "key_problem": forms.key_problem(form, administration) if administration else "",
    }
    return render(request, "forms/items.html", context, status=400 if problem else 200)


def download(request: HttpRequest, pk: UUID, extension: str) -> HttpResponse:
    form = fetch(Form, request, pk)
    table = pd.DataFrame(map(asdict, form.item_keys()), columns=list(_FIELDS)).astype(
        dict.fromkeys(_LIMITS, float)
    )
    return table_file(table, f"{form.name} items", extension)


@require_POST
def correct(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Change one item's key or use, and analyse the rescored responses."""
    run = fetch(Run, request, pk)
    item, change = (
        text(request, "item"),
        {name: text(request, name) for name in ("key", "use") if name in request.POST},
    )
    forms.change_item(run.form, item, change, request.user)
    dropped = change.get("use") == "dropped"
    messages.success(
        request,
        f"{item} is {'dropped' if dropped else 'changed'}, and everyone is rescored. Earlier runs"
        " are marked as outdated.",
    )
    fresh = runs.again(run, request.user)
    if dropped:
        return redirect(fresh)
    return redirect(
        f"{reverse('run-section', args=[fresh.pk, 'item'])}?{urlencode({'item': item})}"
    )
