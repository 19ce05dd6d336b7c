"""Say at once if the pinned packages have no wheels here. It must run on any Python 3, so its syntax is plain."""

import platform
import sys

version, mac = sys.version_info[:2], platform.mac_ver()[0]
if not (3, 11) <= version <= (3, 14):
    sys.exit(
        "Tubeulator needs Python 3.11 to 3.14, not " + platform.python_version() + ". Try: make run PYTHON=python3.12"
    )
if mac and (platform.machine() != "arm64" or int(mac.split(".")[0]) < 14):
    sys.exit(
        "On a Mac, Tubeulator needs Apple silicon, macOS 14 or later, and an arm64 Python: PyTorch has no other build."
    )
