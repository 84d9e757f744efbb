"""Workspaces."""

urlpatterns: list = []
