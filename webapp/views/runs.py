"""Starting runs, watching them, and their results."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from analysis.types import InputError
from webapp import downloads
from webapp.kinds import KINDS, comparison
from webapp.models import Administration, Form, Run, visible
from webapp.services import runs
from webapp.views.base import fetch, posted_options
from webapp.views.forms import analyses


def listing(request: HttpRequest, pk: UUID) -> HttpResponse:
    form = fetch(Form, request, pk)
    page = Paginator(analyses(form), 50).get_page(request.GET.get("page"))
    return render(request, "runs/list.html", {"form": form, "page": page})


def _examinees(request: HttpRequest) -> dict[str, Any]:
    where = {
        name.removeprefix("where:"): values
        for name, values in request.POST.lists()
        if name.startswith("where:")
    }
    return {"where": where, "per": request.POST.get("per", "")}


def _started(request: HttpRequest, submitted: list[Run]) -> HttpResponse:
    if len(submitted) == 1:
        return redirect(submitted[0])
    messages.success(request, f"{len(submitted)} runs have started, one for each group.")
    return redirect("runs", submitted[0].form_id)


def start(request: HttpRequest, pk: UUID, kind: str) -> HttpResponse:
    """The options of a kind that starts from an administration."""
    administration = fetch(Administration, request, pk)
    if kind != "comparison" and (kind not in KINDS or "responses" not in KINDS[kind].roles):
        raise Http404
    options = comparison.PlanOptions if kind == "comparison" else KINDS[kind].options
    problem, values = "", options.clean({})
    if request.method == "POST":
        posted = posted_options(request, options)
        try:
            if kind == "comparison":
                versions = [
                    int(number) for number in request.POST.getlist("version") if number.isdecimal()
                ]
                return redirect(
                    runs.compare(
                        administration, posted, versions, request.user, _examinees(request)
                    )
                )
            return _started(
                request,
                runs.submit(kind, administration, posted, request.user, _examinees(request)),
            )
        except InputError as error:
            problem, values = str(error), values | posted
    context = {
        "form": administration.form,
        "administration": administration,
        "others": administration.form.administrations.filter(data_versions__isnull=False)
        .exclude(pk=pk)
        .distinct(),
        "kind": kind,
        "versions": administration.form.qmatrix_versions.all()[:20],
        "values": values,
        "examinees": _examinees(request),
        "problem": problem,
        **KINDS[kind].choices,
    }
    return render(request, f"runs/{kind}/start.html", context, status=400 if problem else 200)


@require_POST
def follow_up(request: HttpRequest, pk: UUID, kind: str) -> HttpResponse:
    """Start a kind that builds on this run."""
    run = fetch(Run, request, pk)
    if kind not in KINDS:
        raise Http404
    posted = posted_options(request, KINDS[kind].options)
    parents = [run]
    if KINDS[kind].several_parents:
        # Comparisons are set side by side as one comparison of all their calibrations.
        chosen = [run, *(fetch(Run, request, key) for key in request.POST.getlist("beside"))]
        parents = list(
            dict.fromkeys(
                each
                for one in chosen
                for each in (one.parents.order_by("created") if one.kind == kind else [one])
            )
        )
    return _started(request, runs.submit(kind, parents, posted, request.user, _examinees(request)))


def detail(request: HttpRequest, pk: UUID, section: str = "") -> HttpResponse:
    run = fetch(Run, request, pk)
    if run.kind not in KINDS:
        raise Http404
    kind, context = KINDS[run.kind], {"form": run.form, "run": run}
    if run.state != Run.FINISHED:
        return render(request, "runs/unfinished.html", context)
    result = run.stored
    available = ["", *result.table_names]
    tabs = {name: each.label for name, each in kind.sections.items() if each.needs in available}
    if not tabs:
        return render(request, "runs/unfinished.html", context | {"result": result})
    tabs |= {"tables": "Downloads"} if result.table_names else {}
    section = section or next(iter(tabs))
    if section not in tabs:
        raise Http404
    shared = {
        "result": result,
        "summary": result.summary,
        "tabs": tabs,
        "section": section,
        "first": section == next(iter(tabs)),
        "siblings": visible(Run, request.user)
        .filter(kind=run.kind, state=Run.FINISHED)
        .exclude(pk=pk)[:30],
    }
    if section == "tables":
        captions = {
            name: caption for name, caption in kind.tables.items() if name in result.table_names
        }
        return render(request, "runs/tables.html", context | shared | {"captions": captions})
    page = kind.sections[section]
    return render(request, page.template, context | shared | page.context(result, request.GET))


def progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = fetch(Run, request, pk)
    return (
        render(request, "runs/_progress.html", {"run": run})
        if run.active
        else HttpResponseClientRefresh()
    )


@require_POST
def cancel(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = fetch(Run, request, pk)
    runs.cancel(run)
    return redirect("upload", run.options["upload"]) if run.kind == Run.IMPORT else redirect(run)


@require_POST
def again(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The same analysis on the current form, with any options that were posted."""
    run = fetch(Run, request, pk)
    if run.kind not in KINDS:
        raise Http404
    posted = posted_options(request, KINDS[run.kind].options)
    kept = run.options if "keep" in request.POST else {}
    return redirect(runs.again(run, request.user, kept | posted))


@require_POST
def accept(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Take over the ticked suggestions, or all, and refit."""
    run = fetch(Run, request, pk)
    picks = "all" if "all" in request.POST else ",".join(request.POST.getlist("accept")) or "none"
    return redirect(runs.accept(run, picks, request.user))


def table(request: HttpRequest, pk: UUID, name: str, extension: str) -> HttpResponse:
    run = fetch(Run, request, pk)
    rows = downloads.run_table(run, name, request.GET.get("variable", ""))
    return downloads.table_file(rows, f"{run.form.name} {name}", extension)


def file(request: HttpRequest, pk: UUID, name: str) -> HttpResponse:
    return downloads.run_file(fetch(Run, request, pk), name)


def report(request: HttpRequest, pk: UUID, examinee: int) -> HttpResponse:
    return downloads.learner_report(fetch(Run, request, pk), examinee)
