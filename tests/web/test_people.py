import re
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone
from rest_framework.test import APIClient

from tests.web.helpers import api_for, as_upload, work
from webapp.models import Invitation

ACCOUNT = {"username": "ana", "password1": "long enough 1", "password2": "long enough 1"}
NEW = {"new_password1": "another good 2", "new_password2": "another good 2"}


def signs_in(username, password):
    return APIClient().post("/sign-in/", {"username": username, "password": password}).status_code


def test_an_invitation_works_once_and_not_for_ever(owner):
    page = owner.workspace.get_absolute_url()
    link, late = (
        owner.post(page, {"action": "invite", "role": "viewer"}).context["link"] for _ in "ab"
    )
    assert "member already" in owner.post(link).text
    ana = APIClient()
    assert ana.post(link, ACCOUNT).url == "/"
    assert APIClient().post(link, ACCOUNT | {"username": "eve"}).status_code == 404
    Invitation.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert APIClient().get(late).status_code == 404
    api = f"/api/workspaces/{owner.workspace.pk}/"
    members = owner.get(f"{api}members/").json()["results"]
    assert [(each["user"], each["role"]) for each in members] == [
        ("owner", "owner"),
        ("ana", "viewer"),
    ]
    assert ana.post("/example/").status_code == 403
    assert "needs an owner" in owner.delete(f"{api}members/{members[0]['id']}/").json()["detail"]
    assert owner.delete(f"{api}members/{members[1]['id']}/").status_code == 204
    assert ana.get(api).status_code == 404


def test_an_owner_resets_only_passwords_that_open_nothing_else(owner):
    ana = api_for("ana", owner.workspace, "analyst")
    token = ana.post("/account/", {"action": "token"}).context["token"]
    reset = {"action": "reset", "member": ana.user.memberships.get().pk}
    link = owner.post(owner.workspace.get_absolute_url(), reset).context["link"]
    guest = APIClient()
    guest.post(guest.get(link).url, NEW)
    assert (signs_in("ana", "long enough 1"), signs_in("ana", "another good 2")) == (200, 302)
    assert "no longer works" in APIClient().get(link, follow=True).text
    assert (
        APIClient(headers={"Authorization": f"Bearer {token}"}).get("/api/forms/").status_code
        == 401
    )
    api_for("other").workspace.memberships.create(user=ana.user, role="viewer")
    assert "do not own" in owner.post(owner.workspace.get_absolute_url(), reset).text


def test_a_password_is_reset_by_email_where_that_is_set_up(owner, settings, mailoutbox):
    owner.post("/account/", {"action": "email", "email": "o@example.org", "password": "wrong"})
    assert User.objects.get().email == ""
    owner.post(
        "/account/", {"action": "email", "email": "o@example.org", "password": "long enough 1"}
    )
    guest = APIClient()
    guest.post("/reset/", {"email": "o@example.org"})
    assert not mailoutbox
    settings.SENDS_EMAIL = True
    guest.post("/reset/", {"email": "o@example.org"})
    guest.post(guest.get(re.search(r"http\S+", mailoutbox[0].body)[0]).url, NEW)
    assert signs_in("owner", "another good 2") == 302


def test_sign_in_is_throttled(owner):
    assert [signs_in("owner", "guess") for _ in range(10)] == [200] * 9 + [429]
    assert signs_in("owner", "long enough 1") == 429


def test_the_log_says_who_did_what_and_names_no_examinee(owner, calibration, test):
    ana, form = api_for("ana", owner.workspace, "analyst"), calibration.form
    ana.post("/uploads/", {"file": as_upload(test.table, "late.csv"), "form": form.pk})
    ana.post("/api/runs/", {"kind": "fit", "parents": [calibration.pk]}, format="json")
    work()
    ana.get(calibration.get_absolute_url())
    ana.get(f"/api/runs/{calibration.pk}/tables/mastery.csv")
    ana.get(f"/api/runs/{calibration.pk}/report.pdf?id=00003")
    assert ana.delete(f"/api/forms/{form.pk}/").status_code == 403
    owner.delete(f"/api/forms/{form.pk}/")
    log = owner.get(f"/api/workspaces/{owner.workspace.pk}/log/").json()["results"][::-1]
    assert [(each["who"], each["action"], each["what"]) for each in log] == [
        ("owner", "uploaded", "responses: responses.csv"),
        ("owner", "changed", "responses: qmatrix"),
        ("ana", "uploaded", "responses: late.csv"),
        ("ana", "started", "responses: Fit and reliability"),
        ("ana", "downloaded", "responses: G-DINA calibration: tables/mastery.csv"),
        ("ana", "downloaded", "responses: G-DINA calibration: one learner's report"),
        ("owner", "deleted", "responses"),
    ]
    assert "late.csv" in owner.get(f"/workspaces/{owner.workspace.pk}/log/").text
