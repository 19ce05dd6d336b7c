"""Every experiment: its arms, their shared budget, and what the posts would predict."""

import math
from typing import Any

from tubeulator.errors import ConfigError
from tubeulator.training.experiments.design import (
    FEW_PAIRS,
    LONG_STATIONS,
    SHORT_STATIONS,
    WITHHELD_EVERY,
    Arm,
    Claim,
    Experiment,
    Journeys,
)

_RECURRENT = ("memory", "arrival bonus", "look-ahead", "visited", "visited and look-ahead")
_SWITCHED_OFF = {
    ("Hybrid", "hybrid", "hybrid"): ("attention", *_RECURRENT, *(f"head {head}" for head in range(1, 9))),
    ("GRU", "gru", "gru"): _RECURRENT,
    ("Unmasked GRU", "gru", "gru-unmasked"): ("arrival bonus",),
}


def _parts() -> Experiment:
    arms = []
    blind = "Hybrid without attention"
    claims = [
        Claim(
            f"The hybrid needs attention on journeys of {LONG_STATIONS} stations or more",
            blind,
            "lower",
            "Hybrid",
            stations=(LONG_STATIONS, math.inf),
        ),
        Claim(
            f"Does it on those of {SHORT_STATIONS} or fewer?", blind, "needed?", "Hybrid", stations=(2, SHORT_STATIONS)
        ),
    ]
    for (label, decoder, checkpoint), parts in _SWITCHED_OFF.items():
        arms.append(Arm(label, decoder=decoder, checkpoint=checkpoint))
        for part in parts:
            without = tuple(part.split(" and "))
            arms.append(Arm(f"{label} without {part}", decoder=decoder, checkpoint=checkpoint, without=without))
            claims.append(Claim(f"{label}: {part}", arms[-1].label, "needed?", label))
    return Experiment(
        "parts",
        "What do the models use?",
        "They say that attention over the stations is what lets the hybrid hold its plan on long journeys.",
        "hybrid",
        "standard",
        {"validation_pairs": 2000},
        (*arms,),
        (*claims,),
        method="Nothing is trained. Each arm is a shipped model with one part switched off: attention is made even, "
        "the memory is wiped at every step, and the bonus or a mask is dropped. Without the visited stations and "
        "the look-ahead, the mask is the posts' own, of adjacency alone, less the self-loop by which they name "
        "the origin. That shows what a model has come to "
        "lean on, and not what one trained without the part could do: the GRU has no attention at all.",
        departures="They compared two trained models. We take a part from one.",
        pairs=2000,
        probed=("gru", "hybrid"),
    )


PARTS = _parts()


# The posts' recipe for a small part of its length, at a higher learning rate to make up some of the loss.
_POSTS = {"epochs": 2, "epoch_routes": 16_000, "learning_rate": 3e-3}
# The posts' targets (any reference route, as if it were the only one), with what makes our recipe learn fast.
_ACCURATE = {
    "epochs": 2,
    "epoch_routes": 20_000,
    "optimiser": "muon",
    "learning_rate": 1e-2,
    "warmup": 0.05,
    "dropout": 0.0,
    "station_embedding": True,
    "destination_input": True,
}
_POSTS_DEPARTURES = (
    "Their recipe, but on our timetable, for 32,000 routes in place of 20 epochs, and at six times their learning rate."
)
_OUR_MASK = "The search also masks visited stations."
_ACCURATE_METHOD = (
    "An inaccurate model spreads its probability because it is lost, so these arms train until they are accurate. Far "
    "longer training might still collapse them."
)
_ACCURATE_DEPARTURES = (
    "Their targets, but on our timetable, with Muon in place of AdamW, no dropout, a station embedding and the "
    "destination at every step"
)
# Our recipe for undisrupted journeys, which are all that the experiments measure.
_OURS = {
    "epochs": 2,
    "epoch_routes": 15_000,
    "warmup": 0.05,
    "reads_disruptions": False,
    "arrival_bonus": False,
    "revision": False,  # this and the next are for the long runs
    "weight_decay": 0.01,
}

_ADJACENCY_ALONE = ("visited", "look-ahead")

_INGREDIENTS: dict[str, dict[str, Any]] = {
    "No station embedding": {"station_embedding": False},
    "Destination only at the start": {"destination_input": False},
    "Routes drawn uniformly": {"route_temperature": None},
    "No floor on route weights": {"route_floor": 0.0},
    "No near-miss targets": {"near_miss_weight": 0.0},
    "Hard targets": {"soft_targets": False},
    "No extra short journeys": {"short_repeats": 1},
    "Visited stations unmasked": {"mask_visited": False},
    "AdamW alone, at 3e-3": {"optimiser": "adamw", "learning_rate": 3e-3},
    "Learning rate 5e-4": {"learning_rate": 5e-4},
    "Dropout 0.1": {"dropout": 0.1},
}


def _withholding(name: str, question: str, label: str, trained: Journeys, measured: Journeys, how: str) -> Experiment:
    arms, claims = list[Arm](), []
    for decoder, model in (("gru", "GRU"), ("hybrid", "Hybrid")):
        whole, part = f"{model}, all journeys", f"{model}, {label}"
        arms += Arm(whole, decoder=decoder), Arm(part, decoder=decoder, trained_on=trained)
        claims.append(Claim(f"{part}, against all journeys", part, "open", whole, "top1_within_1min"))
    claims.append(Claim(f"Navigator, against the hybrid with {label}", "Navigator", "open", part, "top1_within_1min"))
    arms.append(Arm("Navigator", decoder="navigator", checkpoint="navigator"))
    method = f"{how} The navigator is the shipped one, which has seen no journey of this network."
    budget = _OURS | {"epoch_routes": 30_000}
    return Experiment(name, question, "", "gru", "standard", budget, (*arms,), (*claims,), 1, measured, method)


_EXPERIMENTS = (
    Experiment(
        "mask",
        "Where does the mask go?",
        "A mask that followed the model's own position wrecked the loss. Masking at inference alone gave "
        "10.5% greedy, only marginally more than no mask; following the teacher gave 18.2%.",
        "gru",
        "published-dev",
        _POSTS,
        (
            Arm("None", {"mask": "none"}, without=_ADJACENCY_ALONE),
            Arm("Inference only", {"mask": "inference"}, without=_ADJACENCY_ALONE),
            Arm("Own position", {"mask": "own"}, without=_ADJACENCY_ALONE),
            Arm("Teacher's position", without=_ADJACENCY_ALONE),
        ),
        (
            Claim("Masking at inference alone is only marginally better", "Inference only", "marginal", "None"),
            Claim("Following the model's own position explodes the loss", "Own position", "explodes"),
            Claim("Following the teacher beats inference only", "Teacher's position", "higher", "Inference only"),
        ),
        seeds=3,
        method="Every arm is searched with the posts' mask, of adjacency alone: a route may pass a station twice.",
        departures=_POSTS_DEPARTURES,
    ),
    Experiment(
        "label-smoothing",
        "Does label smoothing work under a mask?",
        "Smoothing asks for probability on masked stations, which added hundreds of nats to every step.",
        "gru",
        "published-dev",
        _POSTS,
        (Arm("No smoothing"), Arm("Smoothing 0.1", {"label_smoothing": 0.1})),
        (
            Claim("Smoothing explodes the loss", "Smoothing 0.1", "explodes"),
            Claim("Does it cost accuracy too?", "Smoothing 0.1", "open", "No smoothing"),
        ),
        seeds=3,
        departures=f"{_POSTS_DEPARTURES} {_OUR_MASK}",
    ),
    Experiment(
        "feedback",
        "Should the GRU's gates see the last station?",
        "The first decoders gave the GRU its own state as input and added the last station afterwards. "
        "The author expected that feeding it in as the input might do better, but reported no comparison.",
        "gru",
        "published-dev",
        _POSTS,
        (Arm("Added afterwards", {"feedback": "after"}), Arm("As the input")),
        (Claim("Is feedback as the input better?", "As the input", "open", "Added afterwards"),),
        seeds=3,
        departures=f"{_POSTS_DEPARTURES} {_OUR_MASK}",
    ),
    Experiment(
        "scheduled-sampling",
        "Does scheduled sampling keep the beam diverse?",
        "They argue that sampling at 0.5 is what stops a GRU collapsing onto one route, at some cost in "
        "precision. They report no GRU trained without it.",
        "gru",
        "published-dev",
        _ACCURATE,
        (Arm("No sampling", {"sampling": 0.0}), Arm("Sampling 0.5")),
        (
            Claim("Sampling is what stops the GRU collapsing", "Sampling 0.5", "prevents collapse", "No sampling"),
            Claim("Sampling helps the beam", "Sampling 0.5", "higher", "No sampling", "all_in_three"),
            Claim("Sampling costs greedy accuracy", "Sampling 0.5", "lower", "No sampling"),
        ),
        seeds=3,
        departures=f"{_ACCURATE_DEPARTURES}. They never ran the GRU without sampling, so that control is our own.",
        method=_ACCURATE_METHOD,
    ),
    Experiment(
        "transformer",
        "Does the Transformer collapse, and do the four fixes help?",
        "Greedy and beam were both 43.0%, which they read as all probability lying on one route. Step-by-step "
        "sampling fell to 2.3%; corruption (42.9%), temperature and minimum loss (44.7%) left the gap at zero.",
        "transformer",
        "published-dev",
        _ACCURATE | {"transformer_layers": 1, "attention_norm": True},
        (
            Arm("Plain"),
            Arm("Step-by-step sampling", {"sampling": 0.5}),
            Arm("Neighbour corruption", {"corruption": 0.15}),
            Arm("Temperature 1.5", temperature=1.5),
            Arm("Minimum loss", {"min_loss": True}),
        ),
        (
            Claim("Their Transformer, of four plain layers under AdamW, collapses", "Plain", "untested"),
            Claim("Does ours, of one layer, collapse?", "Plain", "collapses?"),
            Claim("With step-by-step sampling it learns next to nothing", "Step-by-step sampling", "fails", "Plain"),
            Claim("Corruption changes nothing", "Neighbour corruption", "same", "Plain"),
            Claim("Temperature adds nothing to the beam", "Temperature 1.5", "same", "Plain", "all_in_three"),
            Claim("With minimum loss it commits to one route", "Minimum loss", "collapses"),
        ),
        seeds=3,
        departures=f"{_ACCURATE_DEPARTURES}. Our Transformer has one layer and normed attention, against their four "
        "plain layers, so every verdict here is about ours.",
        method=_ACCURATE_METHOD,
    ),
    Experiment(
        "exit-mask",
        "Does masking the change model's exits help?",
        "The exit head scored all 272 stations and was right 67.3% of the time. A mask was proposed, untried.",
        "change",
        "standard",
        _OURS | {"epoch_routes": 6_000},
        (Arm("Off", {"exit_mask": False}), Arm("On")),
        (Claim("Does the exit mask help?", "On", "open", "Off"),),
        seeds=3,
        departures="Our timetable, our recipe and our change model, for 12,000 routes.",
    ),
    Experiment(
        "checkpoint",
        "Which checkpoint should be kept?",
        "Validation loss turned upwards while accuracy still climbed: the change model's best-loss checkpoint "
        "scored 37.7%, its last epoch 56.6%.",
        "change",
        "published-dev",
        _ACCURATE | {"epochs": 10, "epoch_routes": 3_000},
        (Arm("Best loss", keep="loss", trained_on="few"), Arm("Best exact match", trained_on="few")),
        (Claim("The best-loss checkpoint is the less accurate", "Best loss", "lower", "Best exact match"),),
        seeds=3,
        departures=f"{_ACCURATE_DEPARTURES}. It overfits on purpose: each run sees just {FEW_PAIRS:,} pairs, "
        "100 times, since the question arises only then.",
    ),
    Experiment(
        "open-ideas",
        "Do the posts' open ideas help?",
        "A second cross-attention layer, and travel time on the edges, were left as future work.",
        "hybrid",
        "standard",
        _OURS,
        (
            Arm("One layer, with travel time"),
            Arm("Two layers", {"attention_layers": 2}),
            Arm("No travel time", {"edge_minutes": False}),
        ),
        (
            Claim("A second cross-attention layer", "Two layers", "open", "One layer, with travel time"),
            Claim("Travel time on the edges", "One layer, with travel time", "open", "No travel time"),
        ),
        seeds=3,
        departures="Our timetable and our recipe, for 30,000 routes. The posts ran neither idea.",
    ),
    Experiment(
        "recipe",
        "What makes our recipe better?",
        "",
        "gru",
        "standard",
        _OURS,
        (Arm("Our recipe"), *(Arm(label, settings) for label, settings in _INGREDIENTS.items())),
        tuple(Claim(label, label, "open", "Our recipe", "top1_within_1min") for label in _INGREDIENTS),
        method="Each arm takes one ingredient out of our recipe. No arm has the arrival bonus or learns disruptions, "
        "and all search with the look-ahead mask, so this says nothing of those. The experiment on parts does.",
    ),
    PARTS,
    _withholding(
        "unseen-destinations",
        "Can a model reach a station that was never its destination?",
        "destinations withheld",
        "to most stations",
        "to the others",
        f"Every {WITHHELD_EVERY}th station is withheld as a destination, though training routes may start at it or "
        "pass through it. All arms are measured on journeys to those stations.",
    ),
    _withholding(
        "short-journeys",
        "Can a model that learned short journeys make a long one?",
        "short journeys only",
        "short",
        "long",
        f"Short journeys have at most {SHORT_STATIONS} stations. All arms are measured on those of {LONG_STATIONS} "
        "or more.",
    ),
)
EXPERIMENTS = {experiment.name: experiment for experiment in _EXPERIMENTS}


def chosen_experiments(name: str) -> list[Experiment]:
    if name == "all":
        return list(_EXPERIMENTS)
    if name not in EXPERIMENTS:
        raise ConfigError(f"There is no experiment called {name!r}. Choose all, or one of {', '.join(EXPERIMENTS)}.")
    return [EXPERIMENTS[name]]
