"""Bearer tokens, one per user."""

import hashlib
import secrets

from django.contrib.auth.models import User
from rest_framework import authentication, exceptions

from webapp.models import ApiToken


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def issue_token(user: User) -> str:
    """A new token, which replaces the user's earlier one."""
    token = secrets.token_urlsafe(32)
    ApiToken.objects.filter(user=user).delete()
    ApiToken.objects.create(user=user, digest=_digest(token))
    return token


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        token = ApiToken.objects.filter(digest=_digest(key), user__is_active=True).first()
        if not token:
            raise exceptions.AuthenticationFailed("The token is not valid.")
        return token.user, token
