"""Every experiment: its arms, their shared budget, and what the posts would predict."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tubeulator.errors import ConfigError
from tubeulator.store.settings import TrainConfig
from tubeulator.training.profiles import make_config

Expectation = Literal["higher", "lower", "same", "explodes", "collapses", "open"]


@dataclass(frozen=True)
class Arm:
    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    temperature: float = 1.0
    keep: Literal["exact", "loss"] = "exact"  # which epoch's weights are measured


@dataclass(frozen=True)
class Claim:
    """A statement about `arm`, measured against `baseline`. "open" is a question with no prediction."""

    text: str
    arm: str
    expect: Expectation
    baseline: str = ""
    metric: str = "greedy"


@dataclass(frozen=True)
class Experiment:
    name: str
    question: str
    reported: str  # what the posts found, on their own data
    decoder: str
    profile: str
    budget: dict[str, Any]
    arms: tuple[Arm, ...]
    claims: tuple[Claim, ...]

    def config(self, arm: Arm) -> TrainConfig:
        return make_config(self.decoder, self.profile, _VALIDATION | self.budget | arm.settings)


_VALIDATION = {"validation_pairs": 500, "validation_beam_pairs": 2, "curve_points": 0, "snapshots": ()}
# The posts' recipe for a small part of its length, at a higher learning rate to make up some of the loss.
_POSTS = {"epochs": 2, "epoch_routes": 16_000, "learning_rate": 3e-3}
# Our recipe for undisrupted journeys, which are all that the experiments measure.
_OURS = {"epochs": 2, "epoch_routes": 15_000, "warmup": 0.05, "reads_disruptions": False, "arrival_bonus": False}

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

_EXPERIMENTS = (
    Experiment(
        "mask",
        "Where does the mask go?",
        "A mask that followed the model's own position wrecked the loss. Masking at inference alone gave "
        "10.5% greedy, barely more than no mask; following the teacher gave 18.2%.",
        "gru",
        "published-dev",
        _POSTS,
        (
            Arm("None", {"mask": "none"}),
            Arm("Inference only", {"mask": "inference"}),
            Arm("Own position", {"mask": "own"}),
            Arm("Teacher's position"),
        ),
        (
            Claim("Masking at inference beats no mask", "Inference only", "higher", "None"),
            Claim("Following the model's own position explodes the loss", "Own position", "explodes"),
            Claim("Following the teacher beats inference only", "Teacher's position", "higher", "Inference only"),
        ),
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
        (Claim("Feedback as the input is better", "As the input", "higher", "Added afterwards"),),
    ),
    Experiment(
        "scheduled-sampling",
        "Does scheduled sampling keep the beam diverse?",
        "Sampling at 0.5 was credited with the GRU's 10-point gain from beam search, at some cost per step.",
        "gru",
        "published-dev",
        _POSTS,
        (Arm("No sampling", {"sampling": 0.0}), Arm("Sampling 0.5")),
        (
            Claim("Without sampling the distribution collapses", "No sampling", "collapses"),
            Claim("Sampling helps the beam", "Sampling 0.5", "higher", "No sampling", "any_in_beam"),
            Claim("Sampling costs greedy accuracy", "Sampling 0.5", "lower", "No sampling"),
        ),
    ),
    Experiment(
        "transformer",
        "Does the Transformer collapse, and do the four fixes help?",
        "Greedy and beam were both 43.0%: the beam found nothing more. Step-by-step sampling fell to 2.3%; "
        "corruption (42.9%), temperature and minimum loss (44.7%) left the gap at zero.",
        "transformer",
        "published-dev",
        _POSTS | {"epoch_routes": 10_000, "transformer_layers": 2},
        (
            Arm("Plain"),
            Arm("Step-by-step sampling", {"sampling": 0.5}),
            Arm("Neighbour corruption", {"corruption": 0.15}),
            Arm("Temperature 1.5", temperature=1.5),
            Arm("Minimum loss", {"min_loss": True}),
        ),
        (
            Claim("The plain Transformer collapses", "Plain", "collapses"),
            Claim("Step-by-step sampling does harm", "Step-by-step sampling", "lower", "Plain"),
            Claim("Corruption changes nothing", "Neighbour corruption", "same", "Plain"),
            Claim("Temperature adds nothing to the beam", "Temperature 1.5", "same", "Plain", "any_in_beam"),
            Claim("Minimum loss still collapses", "Minimum loss", "collapses"),
        ),
    ),
    Experiment(
        "exit-mask",
        "Does masking the change model's exits help?",
        "The exit head scored all 272 stations and was right 67.3% of the time. A mask was proposed, untried.",
        "change",
        "standard",
        _OURS,
        (Arm("Off", {"exit_mask": False}), Arm("On")),
        (Claim("The exit mask helps", "On", "higher", "Off"),),
    ),
    Experiment(
        "checkpoint",
        "Which checkpoint should be kept?",
        "Validation loss turned upwards while accuracy still climbed: the change model's best-loss checkpoint "
        "scored 37.7%, its last epoch 56.6%.",
        "change",
        "published-dev",
        _POSTS | {"epochs": 12, "epoch_routes": 5_000},
        (Arm("Best loss", keep="loss"), Arm("Best exact match")),
        (Claim("Best exact match is the better checkpoint", "Best exact match", "higher", "Best loss"),),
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
    ),
    Experiment(
        "recipe",
        "What makes our recipe better?",
        "Not in the posts, whose best greedy accuracy is 73.7%. Each arm takes one ingredient out of our recipe.",
        "gru",
        "standard",
        _OURS,
        (Arm("Our recipe"), *(Arm(label, settings) for label, settings in _INGREDIENTS.items())),
        tuple(Claim(label, label, "open", "Our recipe", "top1_within_1min") for label in _INGREDIENTS),
    ),
)
EXPERIMENTS = {experiment.name: experiment for experiment in _EXPERIMENTS}


def chosen_experiments(name: str) -> list[Experiment]:
    if name == "all":
        return list(_EXPERIMENTS)
    if name not in EXPERIMENTS:
        raise ConfigError(f"There is no experiment called {name!r}. Choose all, or one of {', '.join(EXPERIMENTS)}.")
    return [EXPERIMENTS[name]]
