"""Released names that have since moved or been renamed. Programs that use the old ones keep working.

This is the only place that knows them: an import hook, installed by the package, serves the two tables.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from inspect import getattr_static
from operator import attrgetter
from types import ModuleType
from typing import Any

PREFIX = "tubeulator."

# A released module, and where its names are now. The first of them takes its place.
MOVED: dict[str, tuple[str, ...]] = {
    "aliases": ("compat.aliases",),
    "batch": ("library.batch",),
    "explanation": ("library.explanation",),
    "markup": ("text.markup",),
    "models.attention": ("models.decoders.attention",),
    "models.change": ("models.decoders.change",),
    "models.decoder": ("models.decoders.base",),
    "models.decoders.notices": ("models.decoders.disruptions",),
    "models.gru": ("models.decoders.gru",),
    "models.hybrid": ("models.decoders.hybrid",),
    "models.legs": ("models.decoders.legs",),
    "models.line": ("models.decoders.line",),
    "models.recurrent": ("models.decoders.recurrent",),
    "models.transformer": ("models.decoders.transformer",),
    "pair_files": ("cli.pair_files",),
    "plots.maps.layout": ("compat.layouts", "layout.geography"),
    "route": ("results.route",),
    "route_words": ("results.words",),
    "router": ("library.router",),
    "storage": ("files.storage",),
    "teaching.revision": ("teaching.hard_examples",),
    "terminal": ("cli.terminal",),
    "text_files": ("files.encodings",),
    "training.catalogue": ("store.catalogue", "store.networks"),
    "training.config": ("training.profiles", "store.settings"),
    "training.detours": ("evaluation.stress",),
    "training.evaluation": ("evaluation.measure",),
    "training.examples": ("teaching.examples",),
    "training.experiments": ("experiments",),
    "training.experiments.declared": ("experiments.declared",),
    "training.experiments.results": ("experiments.results",),
    "training.experiments.runner": ("experiments.runner",),
    "training.experiments.verdicts": ("experiments.verdicts",),
    "training.judging": ("evaluation.judging",),
    "training.loading": ("store.loading",),
    "training.manifest": ("store.manifest",),
    "training.metrics": ("evaluation.metrics",),
    "training.near_misses": ("teaching.near_misses",),
    "training.split": ("evaluation.split",),
    "training.teacher": ("teaching.forcing", "teaching.losses"),
    "ui.accuracy_charts": ("plots.charts.accuracy", "analysis.accuracy"),
    "ui.beam_tree": ("plots.charts.tree", "analysis.fates"),
    "ui.beams": ("analysis.beams", "results.words"),
    "ui.canvas": ("plots.maps.canvas",),
    "ui.experiment_charts": ("plots.charts.experiments", "analysis.experiments"),
    "ui.failures": ("analysis.failures",),
    "ui.figures": ("plots.charts.figures",),
    "ui.palette": ("plots.palette", "text.wording", "models.labels"),
    "ui.route_maps": ("plots.maps.routes",),
    "ui.step_charts": ("plots.charts.steps",),
    "ui.step_maps": ("plots.maps.steps",),
    "ui.stepping": ("analysis.steps",),
    "ui.text": ("text.markup", "plots.palette"),
    "ui.training_charts": ("plots.charts.training", "analysis.training"),
    "wording": ("text.wording",),
}

# A present module, and its released names: each is now a name in it, a method of the same class, or "module:name".
RENAMED: dict[str, dict[str, str]] = {
    "cli": {
        name: f"cli.options:{name}"
        for name in ("model_option", "network_option", "json_option", "network_out_option", "threads_option")
    },
    "evaluation.judging": {"judge": "judge_routes"},
    "evaluation.stress": {"stress_table": "judge_cases"},
    "experiments.declared": {"Expectation": "experiments.design:Expectation"},
    "experiments.results": {"Result": "ExperimentResult"},
    "experiments.runner": {"Run": "TrainedEpochs"},
    "experiments.verdicts": {"judge": "judge_claim"},
    "library.router": {name: f"search.options:{name}" for name in ("MAX_BEAM", "MIN_TEMPERATURE", "MAX_TEMPERATURE")},
    "models.config": {
        name: f"compat.names:{name}" for name in ("DECODERS", "MODELS", "LEG_DECODERS", "RECURRENT_DECODERS")
    },
    "models.decoders.attention": {"StationAttention.remember": "project_stations"},
    "models.decoders.base": {
        "State": "DecoderState",
        "Decoder.remember": "project_stations",
        "Decoder.read": "advance_along",
        "Briefing": "Context",
        "Context.notices": "disruptions",
        "Decoder.brief": "encode_journeys",
        "Decoder.start_briefed": "start_in_context",
        "Decoder.score_briefed": "score_in_context",
    },
    "models.decoders.disruptions": {
        "Notices": "DisruptionEmbedding",
        "Reconsider": "Fusion",
        "DisruptionEmbedding.brief": "encode_journeys",
    },
    "models.navigator": {"Moves": "models.wave_graph:Moves"},
    "models.rules.base": {
        "Place": "Progress",
        "Limits": "StageMasks",
        "Spelling": "Detokenised",
        "Rules.limits": "stage_masks",
        "Rules.spell": "detokenise",
    },
    "network.gtfs.values": {"DAY_SECONDS": "network.gtfs.options:DAY_SECONDS"},
    "network.gtfs.routes": {"Route": "FeedRoute"},
    "plots.maps.canvas": {
        **{name: f"plots.maps.scene:{name}" for name in ("MARGIN", "MAX_ZOOM", "CLEAR")},
        **{name: f"plots.maps.badges:{name}" for name in ("LABEL_SIZE", "DISTANT", "COLLISION")},
    },
    "plots.maps.routes": {"LANE_GAP": "layout.plan:LANE"},
    "results.words": {"route_html": "results.route:Route._repr_html_"},
    "routing.automaton": {
        "State": "routing.states:State",
        **{
            name: f"routing.costs:{name}"
            for name in ("CHANGE_SLOTS", "MINUTE", "to_cost", "cost_minutes", "cost_changes", "within")
        },
    },
    "routing.journey": {"closed_hops": "routing.sections:closed_hops"},
    "search.beam": {"Result": "SearchResult", "Settings": "SearchOptions"},
    "search.trace": {"Spread": "WaveRecord"},
    "store.manifest": {"Spread": "Diversity"},
    "teaching.examples": {"Batch.rivals": "alternatives", "Batch.rival_weights": "alternative_weights"},
    "teaching.forcing": {"Forced.rivals": "alternatives", "Forced.rival_weights": "alternative_weights"},
    "teaching.hard_examples": {"Revision": "HardExampleSampler"},
    "teaching.waves": {"City": "Metro"},
    "text.wording": {"model_label": "models.labels:model_label"},
    "training.trainer": {"Trainer.revision": "hard_examples"},
    "ui.cache": {"City": "LoadedNetwork"},
    "ui.page": {
        "PAGES": "ui.menu:PAGES",
        **{name: f"ui.browser:{name}" for name in ("VISITOR_COOKIE", "open_in_explorer")},
        **{
            name: f"ui.widgets:{name}"
            for name in ("show_table", "clicked_row", "quick_table", "chart", "csv_button", "download")
        },
    },
    "ui.sides": {name: f"ui.setups:{name}" for name in ("read_setups", "side_names")},
    "ui.beam_panel": {"map_key": "ui.map_key:map_key"},
    "ui.journey_controls": {"SECTION_DASH": "ui.disruption_controls:SECTION_DASH"},
}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(PREFIX):
            return None
        if name.removeprefix(PREFIX) in MOVED:
            return ModuleSpec(name, _MovedLoader())
        if name.removeprefix(PREFIX) in RENAMED and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _RenamingLoader(name, spec.origin)
            return spec
        return None


class _MovedLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        heir, *others = (importlib.import_module(PREFIX + new) for new in MOVED[module.__name__.removeprefix(PREFIX)])
        for other in others:
            for name, value in vars(other).items():
                if not name.startswith("_"):
                    vars(heir).setdefault(name, value)
        sys.modules[module.__name__] = heir


class _RenamingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        renamed = RENAMED[module.__name__.removeprefix(PREFIX)]

        def released_name(name: str) -> Any:
            if name not in renamed:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            home, _, new = renamed[name].rpartition(":")
            return attrgetter(new)(importlib.import_module(PREFIX + home) if home else module)

        vars(module)["__getattr__"] = released_name
        for owner in {old.partition(".")[0] for old in renamed if "." in old}:
            methods = {old.partition(".")[2]: new for old, new in renamed.items() if old.startswith(f"{owner}.")}
            _link_methods(getattr(module, owner), methods)


def _link_methods(owner: type, renamed: dict[str, str]) -> None:
    """In the class and all its subclasses, a method defined under either name answers to both."""

    def link(cls: type) -> None:
        for old, new in renamed.items():
            if method := vars(cls).get(new) or vars(cls).get(old):
                setattr(cls, old, method)
                setattr(cls, new, method)

    for old, new in renamed.items():
        setattr(owner, old, getattr_static(owner, new, property(attrgetter(new))))  # or an instance's own
    owner.__init_subclass__ = classmethod(link)  # type: ignore[method-assign, assignment]
