import re

from django.contrib.auth.models import User
from django.core.management import call_command
from django.urls import URLResolver, get_resolver
from rest_framework.test import APIClient

from tests.web.helpers import api_for, as_upload
from webapp.services.accounts import entry_path


def routes(patterns, prefix="/"):
    for pattern in patterns:
        text = prefix + str(pattern.pattern).strip("^$")
        yield from (
            routes(pattern.url_patterns, text) if isinstance(pattern, URLResolver) else [text]
        )


def test_every_route_with_a_key_hides_from_outsiders_and_strangers(owner, upload, calibration):
    keys = {
        "forms": calibration.form_id,
        "uploads": upload.pk,
        "administrations": upload.administration_id,
        "runs": calibration.pk,
    }
    fillers = {
        "extension": "csv",
        "name": "mastery",
        "kind": "calibration",
        "section": "skills",
        "examinee": "0",
    }
    outsider, walked = api_for("outsider"), 0
    for route in routes(get_resolver().url_patterns):
        if "pk>" not in route:
            continue
        key = keys[route.removeprefix("/api").split("/")[1]]
        path = re.sub(
            r"<\w+:(\w+)>",
            lambda part: fillers[part[1]],
            re.sub(r"<uuid:pk>|\(\?P<pk>.*?\)", str(key), route),
        )
        for method in ("get", "post", "put", "patch", "delete"):
            assert getattr(outsider, method)(path).status_code in (404, 405), (method, path)
            assert getattr(APIClient(), method)(path).status_code in (302, 401), (method, path)
        walked += 1
    assert walked > 35
    assert owner.get(calibration.get_absolute_url()).status_code == 200
    for name in keys:
        assert outsider.get(f"/api/{name}/").json()["count"] == 0
    for field, key in (
        ("form", "forms"),
        ("administration", "administrations"),
        ("replaces", "uploads"),
    ):
        for path in ("/uploads/", "/api/uploads/"):
            assert (
                outsider.post(
                    path, {"file": as_upload("id,Q1\n1,1\n"), field: keys[key]}
                ).status_code
                == 404
            )
    assert (
        outsider.post(
            "/api/runs/", {"kind": "reports", "parents": [calibration.pk]}, format="json"
        ).status_code
        == 404
    )


def test_the_first_run_link_works_once(db, client):
    link, account = (
        entry_path(),
        {"username": "ana", "password1": "long enough 1", "password2": "long enough 1"},
    )
    assert client.post("/setup/guess/", account).status_code == 404
    assert client.get("/").url.startswith("/sign-in/")
    assert client.post(link, account).url == "/"
    assert APIClient().post(link, account | {"username": "eve"}).status_code == 404
    assert [(user.username, user.memberships.get().role) for user in User.objects.all()] == [
        ("ana", "owner")
    ]


def test_a_token_opens_the_api_until_it_is_revoked(owner):
    token = owner.post("/account/", {"action": "token"}).context["token"]
    program = APIClient(headers={"Authorization": f"Bearer {token}"})
    assert program.get("/api/forms/").status_code == 200
    owner.post("/account/", {"action": "revoke"})
    assert program.get("/api/forms/").status_code == 401


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes" in capsys.readouterr().out
