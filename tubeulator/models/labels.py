"""How a model is named for people, the same in the terminal and in the app."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from tubeulator.models.registry import decoder_spec
from tubeulator.models.specs import DecoderSpec
from tubeulator.text.wording import split_snapshot

GROUPS = ("by station", "by leg", "any city", "as people go", "yours", "the posts'")  # in the order of the app's list
BY_STATION, BY_LEG, ANY_CITY, AS_PEOPLE_DO, YOURS, POSTS = GROUPS


class ModelStyle(NamedTuple):
    label: str
    colour: str | None = None  # None: any that is not taken
    summary: str = ""
    group: str = YOURS


# The models that are not named after a decoder.
_SHIPPED = {
    "gru-unmasked": ModelStyle("GRU trained with no mask", "#0EA5E9", "may jump", BY_STATION),
    "gru-passengers": ModelStyle("GRU, taught by passengers", "#A855C8", "from drawn routes", AS_PEOPLE_DO),
    "hybrid-passengers": ModelStyle("Hybrid, taught by passengers", "#C2410C", "from drawn routes", AS_PEOPLE_DO),
    "gru-published": ModelStyle("GRU, published recipe", "#5B9BD5", "their small profile", POSTS),
    "hybrid-published": ModelStyle("Hybrid, published recipe", "#C9A227", "their small profile", POSTS),
    "transformer-published": ModelStyle("Transformer, published recipe", "#2BA58C", "their small profile", POSTS),
    "exact": ModelStyle("Exact router", "#7A8699", "always the fastest", ANY_CITY),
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
        return ModelStyle(f"{style_of(decoder).label}, taught", "#0E9F8E", "trained further")
    if profile in ("quick", "standard") and (spec := decoder_spec(decoder)) and not spec.built_in:
        return ModelStyle(f"{spec.label} ({profile})", spec.colour, spec.summary)
    return ModelStyle(model)


def model_label(name: str) -> str:
    if isinstance(name, Variant):
        return model_label(name.model) + name.words
    model, routes = split_snapshot(name)
    age = "" if routes is None else f" after {routes:,} routes" if routes else ", untrained"
    return style_of(model).label + age


def model_listing(name: str) -> str:
    """Its label, its group and a few words, for a list to choose from."""
    model, routes = split_snapshot(name)
    style = style_of(model)
    about = ": ".join(filter(None, [style.group, style.summary]))
    return f"{model_label(name)} · {about}" if routes is None else model_label(name)


def listed(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: GROUPS.index(style_of(split_snapshot(name)[0]).group))


def _group_of(spec: DecoderSpec) -> str:
    able = spec.abilities
    if not spec.built_in:
        return YOURS
    if able.learns_from == "counts":
        return AS_PEOPLE_DO
    return ANY_CITY if able.fits_any_network else BY_LEG if able.decodes_legs else BY_STATION
