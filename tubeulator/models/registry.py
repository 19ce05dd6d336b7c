"""Every decoder that can be built, with what it can do. No torch: a builder is called only to make a model."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from tubeulator.errors import ConfigError

if TYPE_CHECKING:
    from tubeulator.models.config import ModelConfig
    from tubeulator.models.rules.base import Rules
    from tubeulator.routing.automaton import Automaton

NAME = r"^[A-Za-z][A-Za-z0-9_-]{0,39}$"
RESERVED = ("exact",)

Builder = TypeVar("Builder", bound=Callable[..., Any])
Setting = bool | int | float | str
Defaults = Mapping[str, Any] | Callable[[str], Mapping[str, Any]]


@dataclass(frozen=True)
class Abilities:
    """What the rest of the program may ask of a decoder. The defaults describe a plain next-station one."""

    reads_disruptions: bool = False  # it can be trained to
    knows_disruptions: bool = False  # it needs no training to
    arrival_bonus: bool = False
    decodes_legs: bool = False
    names_stations: bool = True  # False: its rules choose them, for the lines that it names
    thinks_in_rounds: bool = False
    fits_any_network: bool = False  # no weight is tied to a station
    can_be_renumbered: bool = False  # `store.transfer` knows which of its weights stand for stations and lines
    learns_from: Literal["routes", "invented metros", "counts"] = "routes"


@dataclass(frozen=True)
class DecoderSpec:
    name: str
    build: Callable[..., Any]
    label: str
    colour: str | None = None
    summary: str = ""
    abilities: Abilities = Abilities()
    defaults: Defaults = field(default_factory=dict)
    settings: Mapping[str, Setting] = field(default_factory=dict)
    rules: "Callable[[ModelConfig, Automaton], Rules] | None" = None

    @property
    def built_in(self) -> bool:
        return self.build.__module__.startswith("tubeulator.")

    def defaults_for(self, profile: str) -> dict[str, Any]:
        return dict(self.defaults(profile) if callable(self.defaults) else self.defaults)


registered: dict[str, DecoderSpec] = {}  # read through `models.plugins`, which fills it first


def register_decoder(
    name: str,
    *,
    label: str | None = None,
    colour: str | None = None,
    summary: str = "",
    defaults: Defaults | None = None,
    settings: Mapping[str, Setting] | None = None,
    abilities: Abilities | None = None,
    rules: "Callable[[ModelConfig, Automaton], Rules] | None" = None,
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
        settings: Settings of its own, with their defaults. `--set` changes one, and `config.setting(name)` reads it.
        abilities: What it can do. By default it reads disruptions if it overrides `encode_journeys`.
        rules: For tokens other than stations: a function from (config, automaton) to its `Rules`. The class is then
            built with those in place of the topology.
    """
    from tubeulator.models import builtin  # noqa: F401 (ours come first, so that nothing can take their names)

    if not isinstance(name, str) or not re.fullmatch(NAME, name) or name in RESERVED:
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
