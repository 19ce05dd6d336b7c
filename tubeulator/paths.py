"""Where bundled and user files live."""

import os
from pathlib import Path

from platformdirs import user_data_path

PACKAGE = Path(__file__).resolve().parent
DATA = PACKAGE / "data"
# A wheel holds the app and the checkpoints inside the package; a checkout holds them beside it.
ASSETS = PACKAGE / "assets" if (PACKAGE / "assets").is_dir() else PACKAGE.parent
CHECKPOINTS = ASSETS / "checkpoints"
READ_ONLY_VARIABLE = "TUBEULATOR_READ_ONLY"


def user_folder() -> Path:
    """The folder for a user's own runs, networks and experiment results."""
    chosen = os.environ.get("TUBEULATOR_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("tubeulator", appauthor=False)
