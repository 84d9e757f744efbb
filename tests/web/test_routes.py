"""Every route, as everyone, with data present that could leak."""

import re

import pytest
from django.apps import apps
from django.core import serializers
from django.db import transaction
from django.urls import URLResolver, get_resolver
from rest_framework.test import APIClient

from tests.web.helpers import api_for, as_upload, work
from webapp.services import codings

# Who may read a route, and who may change by it: o owner, a analyst, v viewer, c coder.
# "open" needs no account or only its secret, and "own" shows each user only what is theirs.
ROUTES = {
    "open": """
        setup/X/ join/X/ sign-in/ reset/ reset/X/X/ qmatrix-file/ coding/X/ coding/X/features/
        coding/X/features.X api/coding/X/ api/coding/X/read/ api/coding/X/features/
    """,
    "own": """
        . account/ sign-out/ workspaces/ example/ forms/rated/
        uploads/ api/forms/ api/administrations/ api/uploads/ api/runs/ api/workspaces/
        api/schema/ api/docs/
    """,
    "o o": """
        workspaces/X/ workspaces/X/log/ workspaces/X/log.X administrations/X/erase/
        api/administrations/X/erase/ api/workspaces/X/invitations/ api/workspaces/X/invitations/X/
        api/workspaces/X/log/ api/workspaces/X/members/ api/workspaces/X/members/X/
        api/workspaces/X/members/X/reset/
    """,
    "oavc o": "api/workspaces/X/",
    "oa oa": """
        forms/X/experts/ api/forms/X/experts/ forms/X/features/coders/
        api/forms/X/features/coders/ api/workspaces/X/choose/
    """,
    "oavc oa": """
        forms/X/ api/forms/X/ forms/X/texts/ forms/X/texts/X.X api/forms/X/texts/
        api/forms/X/texts/X.X
    """,
    "oavc oavc": "api/forms/X/qmatrix/check/",
    "oavc oac": """
        forms/X/qmatrix/ forms/X/qmatrix/versions/ api/forms/X/qmatrix/ api/forms/X/qmatrix/read/
        api/forms/X/qmatrix/versions/ api/forms/X/qmatrix/restore/ api/forms/X/qmatrix/copy-skills/
        forms/X/features/ forms/X/features/scheme/ forms/X/features/X.X api/forms/X/features/
        forms/X/features/agreement/ api/forms/X/features/agreement/
    """,
    "oav oa": """
        forms/X/settings/ forms/X/revise/ forms/X/responses/ forms/X/items/ forms/X/items.X
        forms/X/qmatrix/design/ forms/X/experts/X.X forms/X/results/ forms/X/wording.X
        forms/X/rubric/ forms/X/rubric.X forms/X/texts/passage/ forms/X/texts/item/
        forms/X/texts/start/indices/
        api/forms/X/reports/ api/forms/X/logo/ api/forms/X/rubric/ api/forms/X/experts/X/
        api/forms/X/items/ api/forms/X/revise/
        uploads/X/ uploads/X/discard/ uploads/X/correct/ uploads/X/remove/ api/uploads/X/
        administrations/X/ administrations/X/start/X/ administrations/X/diagnose/
        api/administrations/X/
        runs/X/ runs/X/X/ runs/X/refit/ runs/X/operational/ runs/X/progress/ runs/X/cancel/
        runs/X/again/ runs/X/accept/ runs/X/correct/ runs/X/start/X/ runs/X/start/reports/
        runs/X/start/reports/preview/ runs/X/report.pdf runs/X/tables/X.X runs/X/files/X
        runs/X/reports/X.pdf api/runs/X/ api/runs/X/accept/ api/runs/X/again/ api/runs/X/cancel/
        api/runs/X/operational/ api/runs/X/tables/X.X api/runs/X/files/X api/runs/X/report.pdf
    """,
}
RULE_OF = {route: rule for rule, listed in ROUTES.items() for route in listed.split()}
ONLY_OWNERS_DELETE = ("api/forms/X/", "api/administrations/X/")
PARAMETER = re.compile(r"<\w+:(\w+)>|\(\?P<(\w+)>.*?\)")
SECRETS = {"Pupil": "oav", "Secure form": "oavc", "secret-link": "oa"}


def routes(patterns, prefix=""):
    for pattern in patterns:
        text = prefix + str(pattern.pattern).strip("^$")
        yield from (
            routes(pattern.url_patterns, text) if isinstance(pattern, URLResolver) else [text]
        )


def stored():
    models = apps.get_app_config("webapp").get_models()
    return [serializers.serialize("json", model.objects.order_by("pk")) for model in models]


def test_every_route_has_a_rule():
    assert {
        PARAMETER.sub("X", route) or "." for route in routes(get_resolver().url_patterns)
    } == set(RULE_OF)


@pytest.mark.parametrize("who", ["anonymous", "outsider", "coder", "viewer", "analyst", "owner"])
def test_every_route_gives_each_role_what_it_may_have(owner, upload, calibration, who):
    form, workspace = calibration.form, owner.workspace
    form.name = "Secure form"
    form.save()
    codings.add_expert(form, "Expert")
    form.codings.update(token="secret-link")
    owner.post(f"/runs/{calibration.pk}/start/reports/", {"make": "learners"})
    keys = {
        "forms": form.pk,
        "uploads": upload.pk,
        "administrations": upload.administration_id,
        "runs": calibration.pk,
        "workspaces": workspace.pk,
    }
    reports, mark = work(), {"anonymous": "-", "outsider": "-"}.get(who, who[0])
    client = (
        APIClient()
        if who == "anonymous"
        else api_for(f"an-{who}", *[workspace, who] * (mark != "-"))
    )
    before = stored()

    for route in routes(get_resolver().url_patterns):
        shape = PARAMETER.sub("X", route) or "."
        resource = route.removeprefix("api/").split("/")[0]
        fillers = {
            "pk": reports.pk if "files" in route else keys.get(resource),
            "name": "learners.pdf" if "files" in route else "mastery",
            "kind": "dsf" if route.startswith("runs") else "calibration",
            "key": (form.codings if "experts" in route else owner.user.memberships).get().pk,
            "extension": "csv", "section": "examinees", "examinee": 0,
            "token": "guess", "uidb64": "MQ",
        }  # fmt: skip
        path = "/" + PARAMETER.sub(
            lambda part, fillers=fillers: str(fillers[part[1] or part[2]]), route
        )
        for method in ("get", "post", "put", "patch", "delete") if shape != "sign-out/" else ():
            if ("example" in route and mark in "oa") or ("example" in route and who == "outsider"):
                continue  # it would only make them an example of their own
            rule, case = RULE_OF[shape], (who, method, shape)
            allowed = rule.split()[method != "get"] if " " in rule else ""
            allowed = "o" if method == "delete" and shape in ONLY_OWNERS_DELETE else allowed
            with transaction.atomic():
                response = getattr(client, method)(path + "?id=00003" * path.endswith("report.pdf"))
                content, status = response.getvalue().decode("latin-1"), response.status_code
                assert status < 500, case
                if who == "anonymous" and rule != "open":
                    assert status == 401 or response.url.startswith("/sign-in/"), case
                elif mark in allowed:
                    assert status != 403, case
                elif allowed:
                    assert status in (404 if mark == "-" else 403, 405), case
                if (
                    mark not in "oa" + allowed
                    and method != "get"
                    and status < 400
                    and rule != "own"
                ):
                    assert stored() == before, case
                assert not [
                    text for text, may in SECRETS.items() if text in content and mark not in may
                ], case
                transaction.set_rollback(True)

    # A row that is named in the body, not the address, is as closed.
    if mark not in "oa":
        for field, key in (
            ("form", "forms"),
            ("administration", "administrations"),
            ("replaces", "uploads"),
        ):
            for path in ("/uploads/", "/api/uploads/"):
                client.post(path, {"file": as_upload("id,Q1\n1,1\n"), field: keys[key]})
        for source in ({"parents": [calibration.pk]}, {"administration": keys["administrations"]}):
            client.post(
                "/api/runs/",
                {"kind": "fit" if "parents" in source else "diagnose", **source},
                format="json",
            )
        assert stored() == before
