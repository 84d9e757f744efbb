"""The first-run page and the user's own account."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, LogoutView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.crypto import constant_time_compare

from webapp.api.tokens import issue_token
from webapp.models import ApiToken
from webapp.services.accounts import setup_token, workspace_of


@login_not_required
@transaction.atomic
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not (expected := setup_token()) or not constant_time_compare(token, expected):
        return render(request, "accounts/link_used.html", status=404)
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    if form.is_valid():
        user = form.save()
        workspace_of(user)
        login(request, user)
        return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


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
    existing = ApiToken.objects.filter(user=request.user).first()
    return render(
        request, "accounts/account.html", {"form": form, "token": token, "existing": existing}
    )


_sign_in = LoginView.as_view(
    template_name="accounts/sign_in.html",
    extra_context={"needs_owner": lambda: bool(setup_token())},
)
urlpatterns = [
    path("setup/<slug:token>/", setup, name="setup"),
    path("sign-in/", _sign_in, name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("account/", account, name="account"),
]
