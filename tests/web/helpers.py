from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.test import APIClient

from webapp.models import Run
from webapp.runs.execution import execute
from webapp.services.accounts import create_workspace


def api_for(username, workspace=None, role=None):
    """A signed-in client for pages and API alike. By default, with a workspace of their own."""
    client = APIClient()
    client.user = User.objects.create_user(username, password="long enough 1")
    if workspace:
        workspace.memberships.create(user=client.user, role=role)
    client.workspace = workspace or create_workspace(client.user)
    client.force_login(client.user, "django.contrib.auth.backends.ModelBackend")
    return client


def as_upload(table, name="responses.csv"):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    return SimpleUploadedFile(name, text.encode())


def finish(run_id):
    """Do what a worker does on the run's message."""
    execute(run_id)
    return Run.objects.get(pk=run_id)


def work():
    """Carry out every run, as the workers would, and give the newest."""
    while run := Run.objects.filter(state=Run.QUEUED).last():
        finish(run.pk)
    newest = Run.objects.first()
    assert newest.state == Run.FINISHED, newest.error
    return newest
