"""What a user has chosen to train, as a link holds it and as `tb.train` takes it."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from tubeulator.models.checkpoints.catalogue import Entry, default_folder
from tubeulator.models.config import TrainConfig
from tubeulator.models.registry import abilities_of, decoder_spec, trainable_decoders
from tubeulator.network.topology import Topology
from tubeulator.training.planning import plan_run, run_name
from tubeulator.training.profiles import TAUGHT, setting_name
from tubeulator.ui import url
from tubeulator.ui.page import Page

COPIES, EXPLORES = "imitation", "reward"
USUAL_ENTROPY: float = TrainConfig.model_fields["entropy"].default


@dataclass(frozen=True)
class Recipe:
    """Its numbers are as they were typed. `check` says what is wrong with them."""

    model: str
    start: Entry | None = None
    objective: str = COPIES
    entropy: float = USUAL_ENTROPY
    change: float = 0.0
    factors: dict[str, float] = field(default_factory=dict)  # by line

    @property
    def can_explore(self) -> bool:
        return not abilities_of(self.model).decodes_legs

    def options(self) -> dict[str, Any]:
        return ({"init": str(self.start.folder)} if self.start else {}) | self._settings()

    def check(self, topology: Topology) -> None:
        plan_run(topology, self.model, self._profile, self._settings(), Path(), False, init=self._start_config)

    def new_folder(self, topology: Topology) -> Path:
        """A copy that is taught by the exact router has the name by which Build knows it."""
        name = run_name(self.model, self._profile, self._settings())
        if self.start and self.objective == COPIES:
            name = f"{self.start.folder.name.partition(f'-{TAUGHT}')[0]}-{TAUGHT}"
        return default_folder(topology, name, resume=False)

    def link(self) -> dict[str, list[str]]:
        """To the whole form, with this model and its start."""
        return {"train": ["1"], "model": [self.model]} | ({"start": [self.start.name]} if self.start else {})

    @property
    def _profile(self) -> str:
        return TAUGHT if self.start else "quick"

    @property
    def _start_config(self) -> TrainConfig | None:
        return self.start.manifest.config if self.start and self.start.manifest else None

    def _settings(self) -> dict[str, Any]:
        """A run would inherit the cost of its start, so the form says outright that there is none."""
        settings: dict[str, Any] = {}
        if self.objective == EXPLORES:
            cost = {"change": self.change, "lines": self.factors} if self.change or self.factors else None
            settings = {"objective": EXPLORES, "entropy": self.entropy, "cost": cost}
        elif self._start_config and self._start_config.cost:
            settings = {"objective": COPIES}
        return {setting_name(name, decoder_spec(self.model)): value for name, value in settings.items()}


def starts_for(page: Page, model: str) -> list[str]:
    return [name for name in page.usable if (each := page.models[name].manifest) and each.config.decoder == model]


def linked_model() -> str:
    decoders = trainable_decoders()
    return url.choice("model", decoders, decoders[0])


def linked_recipe(page: Page) -> Recipe:
    model = linked_model()
    start = page.models.get(url.choice("start", starts_for(page, model), ""))
    objectives = [COPIES, EXPLORES] if Recipe(model).can_explore else [COPIES]
    return Recipe(
        model,
        start,
        url.choice("objective", objectives, objectives[-1]),
        _amount("entropy", st.query_params.get("entropy"), USUAL_ENTROPY),
        _amount("change", st.query_params.get("change"), 0.0),
        _linked_factors([line.name for line in page.topology.network.lines]),
    )


def factor_parameters(factors: dict[str, float]) -> dict[str, list[str]]:
    return {"factor": [part for line, factor in factors.items() for part in (line, f"{factor:g}")]}


def _linked_factors(lines: list[str]) -> dict[str, float]:
    values, factors = st.query_params.get_all("factor"), {}
    if len(values) % 2:
        url.reject("factor", "It needs a line and a number.")
    for line, factor in zip(values[::2], values[1::2]):
        if line in lines:
            factors[line] = _amount("factor", factor, 1.0)
        else:
            url.reject("factor", f"There is no line called {line[:60]!r}.")
    return factors


def _amount(key: str, text: str | None, default: float) -> float:
    try:
        if math.isfinite(amount := default if text is None else float(text)):
            return amount
    except ValueError:
        pass
    url.reject(key, f"It must be a number, not {str(text)[:60]!r}.")
    return default
