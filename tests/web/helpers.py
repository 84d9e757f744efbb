from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.test import APIClient

from webapp.models import Run
from webapp.runs.execution import execute


def api_for(username):
    """A signed-in client for pages and API alike."""
    client = APIClient()
    client.user = User.objects.create_user(username, password="long enough 1")
    client.force_login(client.user)
    return client


def as_upload(table, name="responses.csv"):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    return SimpleUploadedFile(name, text.encode())


def finish(run_id):
    """Do what a worker does on the run's message."""
    execute(run_id)
    return Run.objects.get(pk=run_id)
