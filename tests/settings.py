"""SQLite and a folder; with SUBSKILL_TEST_TEAM=true, a PostgreSQL and a Redis started here."""

import atexit
import os
import shutil
import tempfile

from tests import services

os.environ["SUBSKILL_DATA_DIR"] = tempfile.mkdtemp(prefix="subskill-tests-")
atexit.register(shutil.rmtree, os.environ["SUBSKILL_DATA_DIR"], ignore_errors=True)
for name in ("SUBSKILL_DATABASE_URL", "SUBSKILL_BROKER_URL", "SUBSKILL_S3_BUCKET"):
    os.environ.pop(name, None)
if os.environ.get("SUBSKILL_TEST_TEAM") == "true":
    for server in (services.PostgreSQL, services.Redis):
        atexit.register((started := server()).close)
        os.environ |= started.variables

from webapp.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
