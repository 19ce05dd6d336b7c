"""Writes docs/settings.md from the settings' own descriptions: python scripts/settings_table.py"""

from pathlib import Path

from tubeulator.models.config import TrainConfig
from tubeulator.training.profiles import make_config

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
PROFILES = ("quick", "standard", "taught", "published-dev")
OPENING = """# Settings

Each training setting can be given as `--set KEY=VALUE`, as a keyword of `train`,
or in an [experiment](extending.md#experiment-files).
The values are those of `gru` in each [profile](method.md#profiles). Other decoders' values differ a little, and
`compare` says where. The profile `taught` is for fine-tuning. A plugin may add settings of its own."""


def page() -> str:
    configs = [make_config("gru", profile) for profile in PROFILES]
    rows = [["Setting", "Meaning", *PROFILES], ["---"] * (2 + len(PROFILES))]
    for name, schema in TrainConfig.model_json_schema()["properties"].items():
        if name not in ("decoder", "own_settings"):
            choices = f". It is one of {', '.join(schema['enum'])}" if "enum" in schema else ""
            rows.append([f"`{name}`", schema["description"] + choices, *(_words(getattr(c, name)) for c in configs)])
    heading, paragraph = OPENING.split("\n\n")
    return "\n".join([heading, "", " ".join(paragraph.split()), "", *(f"| {' | '.join(row)} |" for row in rows), ""])


def _words(value: object) -> str:
    return (",".join(map(str, value)) or "none") if isinstance(value, tuple) else str(value).lower()


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
