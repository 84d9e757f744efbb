"""Signing in, the first-run page, invitations, passwords and the user's own account."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, UserCreationForm
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse_lazy
from django.utils.crypto import constant_time_compare

from analysis.types import InputError
from webapp.api.tokens import issue_token
from webapp.models import ApiToken
from webapp.models.workspaces import ROLES
from webapp.services import people
from webapp.services.accounts import create_workspace, setup_token
from webapp.views import reference, workspaces
from webapp.views.base import text

_BACKEND = "django.contrib.auth.backends.ModelBackend"


@login_not_required
@transaction.atomic
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not (expected := setup_token()) or not constant_time_compare(token, expected):
        return render(request, "accounts/link_used.html", status=404)
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    if form.is_valid():
        user = form.save()
        create_workspace(user)
        login(request, user, _BACKEND)
        return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


@login_not_required
@transaction.atomic
def join(request: HttpRequest, token: str) -> HttpResponse:
    if not (invitation := people.find_invitation(token)):
        return render(request, "accounts/link_used.html", status=404)
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    known = request.user if isinstance(request.user, User) else None
    if request.method == "POST" and (known or form.is_valid()):
        people.join(invitation, user := known or form.save())
        login(request, user, _BACKEND)
        return redirect("home")
    context = {"form": form, "invitation": invitation, "allows": ROLES[invitation.role]}
    return render(request, "accounts/join.html", context)


def _save_email(request: HttpRequest, user: User) -> None:
    if not user.check_password(request.POST.get("password", "")):
        raise InputError("The password is wrong.")
    user.email = text(request, "email")[:254]
    try:
        validate_email(user.email or "none@example.org")
    except ValidationError:
        raise InputError("That is not an e-mail address.") from None
    user.save(update_fields=["email"])
    messages.success(request, "Your e-mail address is saved.")


def account(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    action, token = request.POST.get("action"), ""
    form = PasswordChangeForm(request.user, request.POST if action == "password" else None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("account")
    if action == "token":
        token = issue_token(request.user)
    elif action == "revoke":
        ApiToken.objects.filter(user=request.user).delete()
    elif action == "email":
        _save_email(request, request.user)
    context = {
        "form": form,
        "token": token,
        "existing": ApiToken.objects.filter(user=request.user).first(),
        "sends_email": settings.SENDS_EMAIL,
    }
    return render(request, "accounts/account.html", context)


class _AskForReset(auth.PasswordResetView):
    template_name = "accounts/reset.html"
    email_template_name = "accounts/reset_email.txt"
    subject_template_name = "accounts/reset_subject.txt"
    success_url = reverse_lazy("sign-in")
    extra_context = {"sends_email": lambda: settings.SENDS_EMAIL}

    def form_valid(self, form: Any) -> HttpResponse:
        if not settings.SENDS_EMAIL:
            return self.form_invalid(form)
        messages.success(self.request, "If an account has that address, a link is on its way.")
        return super().form_valid(form)


class _Reset(auth.PasswordResetConfirmView):
    template_name = "accounts/new_password.html"
    success_url = reverse_lazy("sign-in")

    def form_valid(self, form: Any) -> HttpResponse:
        ApiToken.objects.filter(user=form.user).delete()
        messages.success(self.request, "Your password is set, and any API token is revoked.")
        return super().form_valid(form)


_sign_in = auth.LoginView.as_view(
    template_name="accounts/sign_in.html",
    extra_context={"needs_owner": lambda: bool(setup_token())},
)
urlpatterns = [
    path("setup/<slug:token>/", setup, name="setup"),
    path("join/<slug:token>/", join, name="join"),
    path("sign-in/", _sign_in, name="sign-in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("reset/", _AskForReset.as_view(), name="password-reset"),
    path("reset/<slug:uidb64>/<slug:token>/", _Reset.as_view(), name="password_reset_confirm"),
    path("account/", account, name="account"),
    *workspaces.urlpatterns,
    *reference.urlpatterns,
]
