"""Bearer tokens, one per user."""

from django.contrib.auth.models import User
from rest_framework import authentication, exceptions

from webapp.models import ApiToken
from webapp.services.accounts import digest, new_secret


def issue_token(user: User) -> str:
    """A new token, which replaces the user's earlier one."""
    token, kept = new_secret()
    ApiToken.objects.filter(user=user).delete()
    ApiToken.objects.create(user=user, digest=kept)
    return token


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        token = ApiToken.objects.filter(digest=digest(key), user__is_active=True).first()
        if not token:
            raise exceptions.AuthenticationFailed("The token is not valid.")
        return token.user, token
