"""Workspaces, with their members, invitations and log."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from webapp.api.base import Fetching
from webapp.audit import record
from webapp.models import Event, Invitation, Membership, Workspace, visible
from webapp.models.workspaces import ROLES
from webapp.options import Choice, Options
from webapp.services import people
from webapp.views.base import fetch


class WorkspaceSerializer(serializers.ModelSerializer[Workspace]):
    class Meta:
        model = Workspace
        fields = ["id", "name", "created"]


class MemberSerializer(serializers.ModelSerializer[Membership]):
    user = serializers.CharField(source="user.username")

    class Meta:
        model = Membership
        fields = ["id", "user", "role", "created"]


class InvitationSerializer(serializers.ModelSerializer[Invitation]):
    class Meta:
        model = Invitation
        fields = ["id", "role", "note", "expires"]


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["created", "who", "action", "what"]


class Role(Options):
    role = Choice(ROLES)


class NewInvitation(Role):
    note = serializers.CharField(default="", max_length=200)


class Link(Options):
    link = serializers.URLField()


class WorkspaceViewSet(Fetching, viewsets.ModelViewSet[Workspace]):
    serializer_class = WorkspaceSerializer
    queryset = Workspace.objects.none()

    def get_queryset(self) -> QuerySet[Workspace]:
        return visible(Workspace, self.request.user).order_by("created")

    def perform_create(self, serializer: Any) -> None:
        user: Any = self.request.user
        serializer.instance = people.create_workspace(user, serializer.validated_data["name"])

    def perform_update(self, serializer: Any) -> None:
        record(serializer.save(), self.request.user, "changed", "The name of the workspace")

    def perform_destroy(self, instance: Workspace) -> None:
        user: Any = self.request.user
        people.delete_workspace(instance, user)

    def _page(self, rows: QuerySet[Any], serializer: Any) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(rows), many=True).data)

    def _own(self, model: Any, key: str) -> Any:
        workspace, row = self.get_object(), fetch(model, self.request, key)
        if row.workspace != workspace:
            raise Http404
        return row

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def choose(self, request: Any, pk: str) -> Response:
        """Your new forms go to this workspace from now on."""
        people.choose(self.get_object(), request.user)
        return Response(status=204)

    @extend_schema(responses=MemberSerializer(many=True))
    @action(detail=True)
    def members(self, request: Any, pk: str) -> Response:
        return self._page(self.get_object().memberships.order_by("created"), MemberSerializer)

    @extend_schema(request=Role, responses={204: None})
    @action(detail=True, methods=["patch", "delete"], url_path="members/(?P<key>[^/]+)")
    def member(self, request: Any, pk: str, key: str) -> Response:
        """PATCH changes a member's role, and DELETE removes them."""
        member = self._own(Membership, key)
        role = Role.clean(request.data)["role"] if request.method == "PATCH" else None
        people.set_role(member, role, request.user)
        return Response(status=204)

    @extend_schema(request=None, responses=Link)
    @action(detail=True, methods=["post"], url_path="members/(?P<key>[^/]+)/reset")
    def reset(self, request: Any, pk: str, key: str) -> Response:
        """A link with which the member sets a new password."""
        link = people.reset_link(self._own(Membership, key), request.user)
        return Response({"link": request.build_absolute_uri(link)})

    @extend_schema(methods=["get"], responses=InvitationSerializer(many=True))
    @extend_schema(methods=["post"], request=NewInvitation, responses={201: Link})
    @action(detail=True, methods=["get", "post"])
    def invitations(self, request: Any, pk: str) -> Response:
        """POST gives a link that makes one person a member, within seven days."""
        workspace = self.get_object()
        if request.method != "POST":
            return self._page(
                workspace.invitations.filter(expires__gt=timezone.now()), InvitationSerializer
            )
        link = people.invite(workspace, owner=request.user, **NewInvitation.clean(request.data))
        return Response({"link": request.build_absolute_uri(link)}, 201)

    @action(detail=True, methods=["delete"], url_path="invitations/(?P<key>[^/]+)")
    def invitation(self, request: Any, pk: str, key: str) -> Response:
        self._own(Invitation, key).delete()
        record(self.get_object(), request.user, "deleted", "An invitation")
        return Response(status=204)

    @extend_schema(responses=EventSerializer(many=True))
    @action(detail=True)
    def log(self, request: Any, pk: str) -> Response:
        return self._page(self.get_object().events.all(), EventSerializer)


_router = SimpleRouter()
_router.register("workspaces", WorkspaceViewSet, "api-workspace")
urlpatterns = _router.urls
