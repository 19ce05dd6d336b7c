"""One side's model and search settings, as the URL has them."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import streamlit as st

from tubeulator.errors import TubeulatorError
from tubeulator.library.explanation import Explanation
from tubeulator.library.router import Router
from tubeulator.models.config import TrainConfig
from tubeulator.models.labels import Variant, model_label
from tubeulator.network.schema import MAX_STATIONS
from tubeulator.routing.journey import Journey
from tubeulator.search.options import (
    BEAM,
    DEFAULT_BEAM,
    KEYWORDS,
    NUMBER_TYPES,
    STRATEGIES,
    SearchOptions,
    width_words,
)
from tubeulator.text.wording import counted
from tubeulator.ui import cache, url
from tubeulator.ui.page import Page

# Those that a side shows as numbers. The width and the rounds have their own words and widgets.
NUMBERS = {name: schema for name, schema in KEYWORDS.items() if "maximum" in schema and name != "beam"}


@dataclass(frozen=True)
class Setup:
    key: str  # "left" or "right"
    model: str
    config: TrainConfig | None  # None for the exact router, and for a model that does not open
    search: SearchOptions
    without: tuple[str, ...] = ()
    untaught: bool = False

    @property
    def reads_disruptions(self) -> bool:
        return self.config is not None and self.config.sees_disruptions

    @property
    def can_lift_mask(self) -> bool:
        return (
            self.config is not None and self.config.abilities.learns_from != "counts" and not self.config.decodes_legs
        )

    def changed(self, **options: Any) -> "Setup":
        return replace(self, search=reduce(lambda search, each: search.changed(*each), options.items(), self.search))

    def router(self, page: Page) -> Router:
        return cache.without(page.router(self.model), self.without)

    def explain(self, page: Page, journey: Journey, inspect: bool = False, prefix: tuple[int, ...] = ()) -> Explanation:
        return cache.explain(self.router(page), journey, replace(self.search, inspect=inspect), prefix)

    def traits(self) -> list[str]:
        """Each setting in words, empty where it is as usual."""
        width = width_words(self.search.strategy, self.search.width)
        return [width, *self._numbers(False), self.ranking(), *self.model_traits()]

    def ranking(self) -> str:
        return "fastest first" if self.search.by_minutes else ""

    def model_traits(self) -> list[str]:
        """Those that change a step's probabilities. The last two say that it is not the whole model."""
        search = self.search
        return [
            *self._numbers(True),
            "" if search.mask else "no mask",
            "" if search.rounds is None else counted(search.rounds, "round"),
            ", ".join(
                [*(["not fine-tuned"] if self.untaught else []), *([] if search.told else ["sees only the mask"])]
            ),
            f"without {', '.join(self.without)}" if self.without else "",
        ]

    def _numbers(self, reweighs: bool) -> list[str]:
        return [
            "" if (value := self.search.value(name)) == schema["default"] else f"{schema['title'].lower()} {value:.10g}"
            for name, schema in NUMBERS.items()
            if schema.get("reweighs", False) == reweighs
        ]


def bounds(keyword: str) -> tuple[Any, Any]:
    schema = KEYWORDS[keyword]
    kind = NUMBER_TYPES[schema["type"]]
    return kind(schema.get("minimum", schema.get("step"))), kind(schema["maximum"])


def read_setups(page: Page, width: int | None) -> dict[str, Setup]:
    """`width`, like the link's `temperature`, is for a side that has none of its own."""
    shared = {"temperature": url.number("temperature", float, *bounds("temperature"), 1.0), "beam": width}
    return {side: _read_setup(page, side, shared) for side in url.SIDES}


def side_names(setups: dict[str, Setup]) -> dict[str, str]:
    """The same model twice is told apart by its settings.

    One that lacks a part, is not told, or has the timetable's help always says so.
    """
    left, right = setups.values()
    differing = [i for i, (a, b) in enumerate(zip(left.traits(), right.traits())) if a != b]
    names = {}
    for side, setup in setups.items():
        always = [setup.ranking(), *setup.traits()[-2:]]
        traits = [setup.traits()[i] for i in differing] if left.model == right.model else always
        names[side] = model_label(setup.model) + (f" ({', '.join(filter(None, traits))})" if any(traits) else "")
    return names


def reading_names(first: Setup, second: Setup) -> list[str]:
    """For Step by step, which draws both in one chart. Only the first, if the two would say the same of every step."""
    if first.model != second.model:
        return [Variant(setup.model, setup.model_traits()[-2:]) for setup in (first, second)]
    if first.model_traits() == second.model_traits():
        return [Variant(first.model, first.model_traits()[-2:])]
    return [Variant(first.model, first.model_traits()), Variant(second.model, second.model_traits(), darker=True)]


def _read_setup(page: Page, side: str, shared: dict[str, Any]) -> Setup:
    def number(name: str, default: Any) -> Any:
        return url.number(f"{side}_{name}", type(default), *bounds(name), shared.get(name) or default)

    entry = page.entry(model := page.model_on(side))
    config = entry.manifest.config if entry and entry.manifest else None
    setup = Setup(side, model, config, SearchOptions(number("beam", config.default_beam if config else DEFAULT_BEAM)))
    setup = replace(setup, untaught=page.is_untaught(model)).changed(
        mask=url.flag(f"{side}_mask", not config or config.mask != "none") or not setup.can_lift_mask,
        told=url.flag(f"{side}_told", True) or not setup.reads_disruptions,
    )
    if config is None:
        return setup
    strategy = url.choice(f"{side}_strategy", STRATEGIES, BEAM)
    return replace(setup, without=_read_parts(page, model, f"{side}_without")).changed(
        strategy=strategy,
        by_minutes=url.flag(f"{side}_by_minutes"),
        rounds=url.number(f"{side}_rounds", int, 0, MAX_STATIONS, None) if config.abilities.thinks_in_rounds else None,
        **{name: number(name, schema["default"]) for name, schema in NUMBERS.items()},
    )


def _read_parts(page: Page, model: str, key: str) -> tuple[str, ...]:
    if not (asked := st.query_params.get_all(key)):  # the usual case, which must not wait for the model to load
        return ()
    try:
        parts = page.router(model).parts
    except TubeulatorError:  # whoever searches with it explains that
        return ()
    if unknown := [part for part in asked if part not in parts]:
        url.reject(key, f"{model_label(model)} has no part called {unknown[0][:60]!r}.")
    return tuple(part for part in parts if part in asked)
