import json
import re

import pytest
import schemathesis
from django.core import signals
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from webapp.api.tokens import issue_token
from webapp.services import codings


def test_the_description_is_valid_and_its_page_has_no_inline_script(owner, capsys):
    call_command("spectacular", "--validate", "--format=openapi-json")
    described = capsys.readouterr()
    assert "/api/runs/{id}/" in json.loads(described.out)["paths"]
    assert not re.search(r"Error \[|Errors: +[1-9]", described.err)
    page = owner.get("/api/docs/").text
    assert re.findall(r"<script[^>]*>", page) == re.findall(r'<script src="/[^>]*>', page) != []


@pytest.fixture
def one_connection():
    """As Django's own test client does, so that the test's transaction survives a request."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def test_schemathesis_finds_no_server_error(owner, upload, calibration, one_connection):
    headers = {"Authorization": f"Bearer {issue_token(owner.user)}"}
    schema = schemathesis.openapi.from_wsgi("/api/schema/", get_wsgi_application(), headers=headers)
    codings.add_expert(calibration.form, "Expert")
    real = {
        "forms": {"id": calibration.form_id},
        "uploads": {"id": upload.pk},
        "administrations": {"id": upload.administration_id},
        "runs": {"id": calibration.pk},
        "workspaces": {"id": owner.workspace.pk},
        "coding": {"token": calibration.form.codings.get().token},
    }
    operations, statuses = [each.ok() for each in schema.get_all_operations()], set()
    for operation in operations:
        modes = [
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        ]

        @settings(max_examples=6)
        @given(case=st.one_of(modes), exists=st.sampled_from([True, True, False]))
        def check(case, exists):
            if exists and case.path_parameters:
                case.path_parameters |= {
                    name: str(key) for name, key in real[case.path.split("/")[2]].items()
                }
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            statuses.add(response.status_code)
            assert response.status_code < 500, case.as_curl_command()

        check()
    assert len(operations) > 60
    assert statuses >= {200, 201, 400, 404}
