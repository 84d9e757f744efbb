import pytest

from tests.data import simulate
from tests.web.helpers import api_for, as_upload, finish
from webapp.models import Upload
from webapp.services import runs


@pytest.fixture
def owner(db):
    return api_for("owner")


@pytest.fixture
def test():
    return simulate(80)


@pytest.fixture
def upload(owner, test):
    """An imported file, whose form has a Q-matrix."""
    table = test.table.assign(name=[f"Pupil {n}" for n in range(80)], grade=[3, 4] * 40)
    sent = owner.post("/api/uploads/", {"file": as_upload(table)}).json()
    assert (
        owner.post(
            f"/api/forms/{sent['form']}/qmatrix/", {"file": as_upload(test.q_table)}
        ).status_code
        == 200
    )
    return Upload.objects.get(pk=sent["id"])


@pytest.fixture
def administration(upload):
    return upload.administration


@pytest.fixture
def form(administration):
    return administration.form


@pytest.fixture
def queued(owner, administration):
    return runs.submit("calibration", administration, {}, owner.user)[0]


@pytest.fixture
def calibration(queued):
    return finish(queued.pk)
