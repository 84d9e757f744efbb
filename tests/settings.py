import atexit
import os
import shutil
import tempfile

os.environ["SUBSKILL_DATA_DIR"] = tempfile.mkdtemp(prefix="subskill-tests-")
atexit.register(shutil.rmtree, os.environ["SUBSKILL_DATA_DIR"], ignore_errors=True)
for name in ("SUBSKILL_DATABASE_URL", "SUBSKILL_BROKER_URL"):
    os.environ.pop(name, None)

from webapp.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
