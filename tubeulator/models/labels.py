"""How a model is named for people, the same in the terminal and in the app."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from tubeulator.models.registry import decoder_spec
from tubeulator.models.specs import DecoderSpec
from tubeulator.text.wording import split_snapshot

MAIN = ("gru", "hybrid", "navigator", "passengers", "exact")  # first in a list, under no heading
GROUPS = (
    *("Yours", "Learned from a reward", "Station by station", "Leg by leg"),
    *("Taught by passengers", "As the posts trained them"),
)
YOURS, BY_REWARD, BY_STATION, BY_LEG, AS_PEOPLE_DO, POSTS = GROUPS


class ModelStyle(NamedTuple):
    label: str
    colour: str | None = None  # None: any that is not taken
    summary: str = ""
    group: str = YOURS


# The models that are not named after a decoder.
_SHIPPED = {
    "gru-reward": ModelStyle("GRU, from a reward", "#0891B2", "had no teacher", BY_REWARD),
    "hybrid-reward": ModelStyle("Hybrid, from a reward", "#D97706", "had no teacher", BY_REWARD),
    "gru-reinforce": ModelStyle("GRU, reward with no entropy", "#DC2626", "its beam collapsed", BY_REWARD),
    "gru-unmasked": ModelStyle("GRU trained with no mask", "#0EA5E9", "may jump", BY_STATION),
    "gru-passengers": ModelStyle("GRU, taught by passengers", "#A855C8", "from drawn routes", AS_PEOPLE_DO),
    "hybrid-passengers": ModelStyle("Hybrid, taught by passengers", "#C2410C", "from drawn routes", AS_PEOPLE_DO),
    "gru-published": ModelStyle("GRU, published recipe", "#5B9BD5", "their small profile", POSTS),
    "hybrid-published": ModelStyle("Hybrid, published recipe", "#C9A227", "their small profile", POSTS),
    "transformer-published": ModelStyle("Transformer, published recipe", "#2BA58C", "their small profile", POSTS),
    "exact": ModelStyle("Exact router", "#7A8699", "always the fastest"),
}


class Variant(str):
    """A model's name that also says how it is run, so that two runs of one model can share a chart."""

    model: str
    words: str
    darker: bool

    def __new__(cls, model: str, traits: Iterable[str], darker: bool = False) -> Self:
        words = f" ({joined})" if (joined := ", ".join(filter(None, traits))) else ""
        variant = super().__new__(cls, model + words)
        variant.model, variant.words, variant.darker = model, words, darker
        return variant

    def __getnewargs__(self) -> tuple[str, list[str], bool]:  # type: ignore[override]
        return self.model, [self.words[2:-1]], self.darker


def style_of(model: str) -> ModelStyle:
    if model in _SHIPPED:
        return _SHIPPED[model]
    if spec := decoder_spec(model):
        return ModelStyle(spec.label, spec.colour, spec.summary, _group_of(spec))
    # A plugin has no shipped model, so its runs take its style.
    decoder, _, profile = model.rpartition("-")
    if profile == "taught" and decoder_spec(decoder):
        return ModelStyle(f"{style_of(decoder).label}, fine-tuned", "#0E9F8E", "trained further")
    if profile in ("quick", "standard") and (spec := decoder_spec(decoder)) and not spec.built_in:
        return ModelStyle(f"{spec.label} ({profile})", spec.colour, spec.summary)
    return ModelStyle(model)


def model_label(name: str) -> str:
    if isinstance(name, Variant):
        return model_label(name.model) + name.words
    model, routes = split_snapshot(name)
    age = "" if routes is None else f" after {routes:,} routes" if routes else ", untrained"
    return style_of(model).label + age


def model_listing(name: str, brief: bool = False) -> str:
    """For a list that is searched by typing: its label, its name unless the label has it, and then a few words."""
    label = model_label(name)
    named = label if name.lower() in label.lower() else f"{label} ({name})"
    return named if brief else " · ".join(filter(None, [named, style_of(name).summary]))


def group_of(name: str) -> str:
    """Empty for the main models, and their snapshots."""
    model = split_snapshot(name)[0]
    return "" if model in MAIN else style_of(model).group


def listed(names: Iterable[str]) -> list[str]:
    order = [*MAIN, *GROUPS]
    return sorted(names, key=lambda name: order.index(group_of(name) or split_snapshot(name)[0]))


def _group_of(spec: DecoderSpec) -> str:
    return YOURS if not spec.built_in else BY_LEG if spec.abilities.decodes_legs else BY_STATION
