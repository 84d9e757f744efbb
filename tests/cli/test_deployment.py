"""The compose file and the Dockerfile. tests/worker/test_team.py runs their commands."""

import re
import secrets
import subprocess
import sys
import tomllib
from urllib.request import Request, urlopen

from tests.servers import Subskill, environment
from tests.team import COMPOSE, SERVICES, variables_of

ROOT = COMPOSE.parent


def test_only_the_web_port_is_published_and_no_secret_has_a_default():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["web"]
    found = re.findall(r"\$\{\w*(?:SECRET|PASSWORD)\w*(:\?|:-\}|.)", COMPOSE.read_text())
    assert sorted(found) == [":-}", ":?", ":?", ":?"]


def test_every_service_has_a_health_check_and_all_but_redis_a_volume():
    assert all("healthcheck" in service for service in SERVICES.values())
    assert not any("container_name" in service for service in SERVICES.values())
    assert [name for name, service in SERVICES.items() if "volumes" not in service] == ["redis"]


def test_the_image_is_not_run_as_root_and_gets_all_that_the_wheel_needs():
    recipe = (ROOT / "Dockerfile").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert re.findall("^USER (.*)", recipe, re.M) == ["subskill"]
    extras = re.search(r"/source\[(.*?)\]", recipe)[1].split(",")
    assert set(extras) <= set(project["project"]["optional-dependencies"])
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]}
    assert needed <= set(re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))


def test_djangos_deployment_check_is_clean_with_the_compose_defaults(tmp_path):
    own = variables_of("web", SUBSKILL_SECRET_KEY=secrets.token_hex(32), POSTGRES_PASSWORD="unused")
    del own["SUBSKILL_DATABASE_URL"], own["SUBSKILL_BROKER_URL"]  # hosts of the compose network
    checked = subprocess.run(
        [sys.executable, ROOT / "manage.py", "check", "--deploy"],
        env=environment(**own, SUBSKILL_DATA_DIR=str(tmp_path)),
        capture_output=True,
        text=True,
    )
    assert "no issues (0 silenced)" in checked.stdout, checked.stderr


def test_behind_a_proxy_pages_are_served_with_hsts_and_secure_cookies(tmp_path):
    server = Subskill(tmp_path, SUBSKILL_HTTPS="true", SUBSKILL_ALLOWED_HOSTS="school.example")
    passed_on = {"Host": "school.example", "X-Forwarded-For": "192.0.2.7"}
    try:
        with urlopen(Request(server.link, headers=passed_on)) as page:
            assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
            assert "Secure" in page.headers["Set-Cookie"]
    finally:
        server.stop()
