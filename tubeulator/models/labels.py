"""How a model is named for people, the same in the terminal and in the app."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from tubeulator.models.plugins import decoder_spec
from tubeulator.text.wording import split_snapshot


class Looks(NamedTuple):
    label: str
    colour: str | None = None  # None: any that is not taken
    summary: str = ""


# The models that are not named after a decoder.
_SHIPPED = {
    "gru-unmasked": Looks("GRU trained with no mask", "#0EA5E9", "may name any station"),
    "gru-passengers": Looks("GRU, taught by passengers", "#A855C8", "learned from drawn routes"),
    "hybrid-passengers": Looks("Hybrid, taught by passengers", "#C2410C", "learned from drawn routes"),
    "gru-published": Looks("GRU, published recipe", "#5B9BD5", "as the posts trained it"),
    "hybrid-published": Looks("Hybrid, published recipe", "#C9A227", "as the posts trained it"),
    "exact": Looks("Exact router", "#7A8699", "always the fastest"),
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


def looks_of(model: str) -> Looks:
    if model in _SHIPPED:
        return _SHIPPED[model]
    if spec := decoder_spec(model):
        return Looks(spec.label, spec.colour, spec.summary)
    # A plugin has no shipped model, so its runs take its looks.
    decoder, _, profile = model.rpartition("-")
    if profile in ("quick", "standard") and (spec := decoder_spec(decoder)) and not spec.built_in:
        return Looks(f"{spec.label} ({profile})", spec.colour, spec.summary)
    return Looks(model)


def model_label(name: str) -> str:
    if isinstance(name, Variant):
        return model_label(name.model) + name.words
    model, routes = split_snapshot(name)
    age = "" if routes is None else f" after {routes:,} routes" if routes else ", untrained"
    return looks_of(model).label + age
