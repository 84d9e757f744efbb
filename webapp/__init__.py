"""The Subskill web application, its worker and its command line."""

import os

# The matrices here are small: BLAS threads cost more than they give, and workers share the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
