"""Finding decoders: ours, those that installed packages offer, and those in files that the user names.

Only the user brings code in. A checkpoint holds a decoder's name, and nothing here imports by it.
"""

import os
import sys
import warnings
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

from tubeulator.errors import ConfigError
from tubeulator.models import builtin  # noqa: F401 (it registers ours)
from tubeulator.models.registry import Abilities, DecoderSpec, register_decoder, registered

ENTRY_POINTS = "tubeulator.decoders"
PLUGIN_FILES = "TUBEULATOR_PLUGINS"  # paths, joined as in PATH


def decoder_spec(name: str) -> DecoderSpec | None:
    if name not in registered:
        _load_offered()
    return registered.get(name)


def decoder_specs() -> dict[str, DecoderSpec]:
    _load_offered()
    return dict(registered)


def trainable_decoders() -> list[str]:
    """Those that learn one network's routes."""
    return [name for name, spec in decoder_specs().items() if spec.abilities.learns_from == "routes"]


def abilities_of(name: str) -> Abilities:
    """A decoder whose plugin is missing is taken to be a plain one, so that its stored results can still be read."""
    return spec.abilities if (spec := decoder_spec(name)) else Abilities()


def missing_decoder_words(name: str) -> str:
    return (
        f"It needs the decoder {name!r}, which is not registered. Load the file that defines it: "
        "`tubeulator --plugin FILE.py ...`, or import that file first in Python."
    )


def load_plugin(path: Path) -> None:
    """Run a file of decoders here, and in any process that this one starts."""
    _run_file(path := path.expanduser().resolve())
    os.environ[PLUGIN_FILES] = os.pathsep.join(dict.fromkeys([*_named_files(), str(path)]))


@cache
def _run_file(path: Path) -> None:
    if not path.is_file():
        raise ConfigError(f"There is no plugin file at {path}.")
    before = dict(registered)
    sys.path.append(str(path.parent))  # for the files beside it, but last, so that none hides a library
    _import_file(path)
    if registered == before:
        raise ConfigError(f'{path} registers no decoder. Put @tubeulator.register_decoder("name") above its class.')


def _import_file(path: Path) -> None:
    """As a real module, which libraries that inspect a class's source look for."""
    name = path.stem.replace(".", "_")
    if name in sys.modules or ((found := find_spec(name)) and found.origin != str(path)):
        name = f"{name}_plugin_{len(sys.modules)}"
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    sys.modules[name] = module = module_from_spec(spec)
    loader.exec_module(module)


def _named_files() -> list[str]:
    return [path for path in os.environ.get(PLUGIN_FILES, "").split(os.pathsep) if path]


_looked: set[str] = set()


def _load_offered() -> None:
    """Each source is marked before it runs, since a plugin may look a decoder up as it loads."""
    for path in _named_files():
        if path not in _looked:
            _looked.add(path)
            _run_file(Path(path).expanduser().resolve())
    if ENTRY_POINTS in _looked:
        return
    _looked.add(ENTRY_POINTS)
    for point in entry_points(group=ENTRY_POINTS):
        try:
            offered = point.load()
        except Exception as error:  # one broken package must not take every command down
            warnings.warn(f"The decoder plugin {point.value} did not load: {error!r}", stacklevel=1)
        else:
            if isinstance(offered, type) and all(spec.build is not offered for spec in registered.values()):
                register_decoder(point.name)(offered)
