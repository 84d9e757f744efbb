"""An owner's pages: people, the log, and erasure."""

from typing import Any
from uuid import UUID

import pandas as pd
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from analysis.types import InputError, counted
from webapp.audit import record
from webapp.downloads import table_file
from webapp.models import Administration, Invitation, Membership, Workspace
from webapp.models.workspaces import ROLES
from webapp.services import erasure, people
from webapp.services.accounts import membership_for_new_forms
from webapp.views.base import fetch, text


def listing(request: Any) -> HttpResponse:
    if "choose" in request.POST:
        people.choose(fetch(Workspace, request, request.POST["choose"]), request.user)
    elif name := text(request, "name"):
        return redirect(people.create_workspace(request.user, name))
    memberships = list(request.user.memberships.select_related("workspace"))
    current = membership_for_new_forms(request.user)
    is_owner = any(each.role == "owner" for each in memberships)
    context = {"memberships": memberships, "current": current, "roles": ROLES, "is_owner": is_owner}
    return render(request, "workspaces/list.html", context)


def _act(request: Any, workspace: Workspace) -> dict[str, str]:
    """Carries out the posted action, and gives any link to show once."""
    action, user = request.POST.get("action"), request.user
    if action == "invite":
        return {
            "link": people.invite(workspace, text(request, "role"), text(request, "note"), user)
        }
    if action == "withdraw":
        fetch(Invitation, request, text(request, "invitation")).delete()
        record(workspace, user, "deleted", "An invitation")
    elif action == "rename":
        workspace.name = text(request, "name")[:200] or workspace.name
        workspace.save(update_fields=["name"])
        record(workspace, user, "changed", "The name of the workspace")
    else:
        member = fetch(Membership, request, text(request, "member"))
        if action == "reset":
            return {"link": people.reset_link(member, user), "link_for": str(member.user)}
        people.set_role(member, None if action == "remove" else text(request, "role"), user)
    return {}


def detail(request: Any, pk: UUID) -> HttpResponse:
    workspace, context = fetch(Workspace, request, pk), {}
    if request.POST.get("action") == "delete":
        if text(request, "name") != workspace.name:
            raise InputError("To delete the workspace, type its name exactly.")
        people.delete_workspace(workspace, request.user)
        messages.success(request, f"{workspace.name} is deleted, with all of its forms and files.")
        return redirect("home")
    if request.method == "POST" and (context := _act(request, workspace)):
        context["link"] = request.build_absolute_uri(context["link"])
    elif request.method == "POST":
        stays = workspace.memberships.filter(user=request.user, role="owner").exists()
        return redirect(workspace if stays else "workspaces")
    shown = {
        "workspace": workspace,
        "members": workspace.memberships.select_related("user").order_by("created"),
        "invitations": workspace.invitations.filter(expires__gt=timezone.now()),
        "roles": ROLES,
    }
    return render(request, "workspaces/people.html", shown | context)


def log(request: Any, pk: UUID, extension: str = "") -> HttpResponse:
    workspace = fetch(Workspace, request, pk)
    if extension:
        rows = [(e.created.isoformat(), e.who, e.action, e.what) for e in workspace.events.all()]
        return table_file(
            pd.DataFrame(rows, columns=["when", "who", "action", "what"]), "log", extension
        )
    page = Paginator(workspace.events.all(), 100).get_page(request.GET.get("page"))
    return render(request, "workspaces/log.html", {"workspace": workspace, "page": page})


def erase(request: Any, pk: UUID) -> HttpResponse:
    administration, problem = fetch(Administration, request, pk), ""
    form, name = administration.form, administration.name
    try:
        if request.POST.get("action") == "delete":
            erasure.delete_administration(administration)
            messages.success(request, f"{name} is deleted, with its files and results.")
            return redirect(form)
        if request.method == "POST":
            ids = list(
                dict.fromkeys(filter(None, map(str.strip, text(request, "ids").splitlines())))
            )
            erasure.erase_examinees(administration, ids)
            messages.success(request, f"{counted(len(ids), 'examinee')} erased from {name}.")
            return redirect("erase", pk)
    except InputError as error:
        problem = str(error)
    context = {"form": form, "administration": administration, "problem": problem}
    return render(request, "workspaces/erase.html", context, status=400 if problem else 200)


urlpatterns = [
    path("workspaces/", listing, name="workspaces"),
    path("workspaces/<uuid:pk>/", detail, name="workspace"),
    path("workspaces/<uuid:pk>/log/", log, name="workspace-log"),
    path("workspaces/<uuid:pk>/log.<slug:extension>", log, name="workspace-log-file"),
    path("administrations/<uuid:pk>/erase/", erase, name="erase"),
]
