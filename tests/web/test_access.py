from django.contrib.auth.models import User
from django.core.management import call_command
from rest_framework.test import APIClient

from webapp.services.accounts import entry_path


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
