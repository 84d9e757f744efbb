#!/usr/bin/env python3
"""Django's management commands, on the installation that SUBSKILL_DATA_DIR names."""

import sys

from webapp.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["manage", *sys.argv[1:]]))
