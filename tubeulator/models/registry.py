"""Every decoder that can be built: ours, those that installed packages offer, and those in files that the user names.

Only the user brings code in. A checkpoint holds a decoder's name, and nothing here imports by it.
"""

import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, TypeVar

from tubeulator.errors import ConfigError
from tubeulator.models.specs import BUILT_IN, NAME, Abilities, DecoderSpec, Defaults, Setting

ENTRY_POINTS = "tubeulator.decoders"
PLUGIN_FILES = "TUBEULATOR_PLUGINS"  # paths, joined as in PATH

Builder = TypeVar("Builder", bound=Callable[..., Any])

registered = {spec.name: spec for spec in BUILT_IN}


def register_decoder(
    name: str,
    *,
    label: str | None = None,
    colour: str | None = None,
    summary: str = "",
    defaults: Defaults | None = None,
    settings: Mapping[str, Setting] | None = None,
    abilities: Abilities | None = None,
    rules: Callable[..., Any] | None = None,
) -> Callable[[Builder], Builder]:
    """Decorate a `Decoder` class, or a function that makes one, so that it can be trained and loaded by name.

        @tubeulator.register_decoder("mlp", label="MLP", settings={"depth": 2})
        class MLP(tubeulator.Decoder):
            def __init__(self, config, topology): ...

    Registering a name again replaces it, as rerunning a notebook's cell should.

    Args:
        name: What `train` and checkpoints call it: letters, digits, `-` and `_`.
        label: Its name in the app. The default is `name`.
        colour: Its colour in the app, as `#RRGGBB`.
        summary: A few words for the app's list of models.
        defaults: Training settings that replace the profile's, or a function from the profile's name to them.
        settings: The decoder's own settings, with their defaults. `--set` changes one, and `config.setting(name)` reads
            it.
        abilities: What it can do. By default it reads disruptions if it overrides `encode_journeys`.
        rules: For tokens other than stations: a function from (config, automaton) to its `Rules`. The class is then
            built with those in place of the topology.
    """
    if not isinstance(name, str) or not re.fullmatch(NAME, name) or name == "exact":
        raise ConfigError(
            f'A decoder\'s name is a word of letters, digits, - and _, as in @register_decoder("mlp"), and not '
            f'"exact". It cannot be {name!r}.'
        )
    if name in registered and registered[name].built_in:
        raise ConfigError(f"{name} is one of Tubeulator's own models. Register yours under another name.")
    if colour is not None and not re.fullmatch("#[0-9A-Fa-f]{6}", colour):
        raise ConfigError(f"A colour is written #RRGGBB, not {colour!r}.")

    def register(build: Builder) -> Builder:
        able = abilities or Abilities(reads_disruptions=_overrides(build, "encode_journeys"))
        spec = DecoderSpec(name, build, label or name, colour, summary, able, defaults or {}, settings or {}, rules)
        registered[name] = spec
        return build

    return register


def _overrides(build: Callable[..., Any], method: str) -> bool:
    return sum(method in vars(cls) for cls in getattr(build, "__mro__", ())) > 1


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
