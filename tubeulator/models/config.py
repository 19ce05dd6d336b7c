"""A model's settings: its shape, and how it was trained.

They are part of the checkpoint format, so their defaults never change.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from tubeulator.errors import ConfigError
from tubeulator.models.registry import abilities_of, decoder_spec
from tubeulator.models.specs import NAME, Abilities, Setting
from tubeulator.routing.own_cost import OwnCost, as_cost

NAVIGATOR = "navigator"  # the shipped model that any network opens with
PASSENGERS = "passengers"

# A plugin may have had a setting of its own by one of these names first. It keeps it, and ours is then reward_NAME.
REWARD_SETTINGS = ("objective", "entropy", "entropy_factor", "draws", "hindsight", "cost")

DecoderName = Annotated[str, Field(pattern=NAME)]
Count = Annotated[int, Field(ge=1, le=16)]


class ModelConfig(BaseModel):
    # Checkpoints written before a field existed load with its default, so defaults never change.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    decoder: DecoderName = Field(default="gru", description="The decoder, which `--model` chooses")
    width: Annotated[int, Field(ge=8, le=2048)] = Field(
        default=128, description="The size of a station's vector, and of the decoder's state"
    )
    dropout: Annotated[float, Field(ge=0, lt=1)] = Field(
        default=0.0, description="The share of activations dropped in training"
    )
    encoder_layers: Count = Field(default=3, description="The number of graph attention layers in the encoder")
    encoder_heads: Count = Field(default=4, description="The number of attention heads in each encoder layer")
    station_embedding: bool = Field(
        default=True, description="Add a learned vector for each station to the encoder's input"
    )
    edge_minutes: bool = Field(default=True, description="Give the encoder each hop's minutes")
    destination_input: bool = Field(
        default=True, description="Give the decoder the destination at every step, and not only at the start"
    )
    feedback: Literal["input", "after"] = Field(
        default="input",
        description="How a GRU receives its last choice: as its input, or added after an update that reads only "
        "its own state",
    )
    attention_heads: Count = Field(
        default=8, description="The number of attention heads in the hybrid and the Transformer"
    )
    attention_norm: bool = Field(
        default=False, description="Normalise the queries and keys in cross-attention (QK-norm)"
    )
    attention_layers: Count = Field(default=1, description="The number of cross-attention layers in the hybrid")
    transformer_layers: Count = Field(default=2, description="The number of layers in the Transformer")
    mask: Literal["teacher", "own", "inference", "none"] = Field(
        default="teacher",
        description="Whether the mask in training follows the teacher's position or the model's own. With "
        "inference, only searches are masked",
    )
    exit_mask: bool = Field(default=True, description="Let the change model name only exits on its line")
    reads_disruptions: bool = Field(
        default=False, description="Give the decoder the disruptions as an input. Without this, it sees only the mask"
    )
    arrival_bonus: bool = Field(
        default=False, description="For gru and hybrid: a learned bonus for the destination, when it is the next stop"
    )
    looks_ahead: bool = Field(
        default=False,
        description="In a search, mask the moves that lead to a dead end next to the target or after a waypoint",
    )
    own_settings: tuple[tuple[str, Setting], ...] = Field(
        default=(), description="The settings that a plugin's decoder registered"
    )

    def setting(self, name: str) -> Setting:
        """The value of one of the `settings` that the decoder was registered with."""
        spec = decoder_spec(self.decoder)
        known = {**(spec.settings if spec else {}), **dict(self.own_settings)}
        if name not in known:
            raise ConfigError(f"{self.decoder} has no setting {name!r}. Declare it: register_decoder(settings=...).")
        return known[name]

    @property
    def abilities(self) -> Abilities:
        return abilities_of(self.decoder)

    @property
    def decodes_legs(self) -> bool:
        return self.abilities.decodes_legs

    @property
    def steps_by_stations(self) -> bool:
        return self.abilities.learns_from == "routes" and not self.decodes_legs

    @property
    def fits_any_network(self) -> bool:
        return self.abilities.fits_any_network

    @property
    def default_beam(self) -> int:
        return 5 if self.decodes_legs else 20

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if not self.fits_any_network and (self.width % 2 or self.width % self.encoder_heads):
            raise ValueError("width must be even, and a multiple of encoder_heads")
        if self.decodes_legs and self.mask != "teacher":
            raise ValueError("the mask setting applies to station decoders only")
        if not decoder_spec(self.decoder):  # its plugin is missing, which is no fault of the checkpoint's
            return self
        if self.reads_disruptions and not self.abilities.reads_disruptions:
            raise ValueError("reads_disruptions needs a decoder that overrides encode_journeys, as gru and hybrid do")
        if self.arrival_bonus and not self.abilities.arrival_bonus:
            raise ValueError("arrival_bonus applies to gru and hybrid only")
        return self


Positive = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]


class TrainConfig(ModelConfig):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = Field(
        default=0, description="The random seed for the initial weights and the order of the routes"
    )
    epochs: Positive = Field(
        default=20, description="The number of epochs. The model is validated and saved after each"
    )
    epoch_routes: Annotated[int, Field(ge=1, le=20_000_000)] | None = Field(
        default=None, description="The number of routes in an epoch. With none, there is one for each training pair"
    )
    batch: Positive = Field(default=256, description="The batch size: the number of routes in each optimiser step")
    learning_rate: Annotated[float, Field(gt=0, le=10)] = Field(
        default=1e-2, description="The peak learning rate, which is reached after the warm-up"
    )
    optimiser: Literal["muon", "adamw"] = Field(
        default="muon",
        description="The optimiser. Muon updates the weight matrices, and leaves the other weights to AdamW",
    )
    adamw_factor: Annotated[float, Field(gt=0, le=100)] = Field(
        default=1.0,
        description="With Muon, the factor on the learning rate of the weights that AdamW updates: embeddings, "
        "biases and norms",
    )
    muon_iterations: Annotated[int, Field(ge=1, le=10)] = Field(
        default=4, description="The number of Newton–Schulz iterations by which Muon orthogonalises each update"
    )
    warmup: Share = Field(default=0.05, description="The share of steps over which the learning rate rises to its peak")
    weight_decay: Share = Field(
        default=0.01, description="The weight decay, which is decoupled from the gradient as in AdamW"
    )
    keep: Literal["accuracy", "loss", "last"] = Field(
        default="accuracy",
        description="Which epoch is saved: the one with the best validation accuracy, the best validation loss, "
        "or the last",
    )
    clip: Annotated[float, Field(gt=0)] = Field(
        default=1.0, description="The maximum norm of the gradient, for gradient clipping"
    )

    objective: Literal["imitation", "reward"] = Field(
        default="imitation",
        description="Whether the model imitates a teacher's routes, or learns by reinforcement from the cost of "
        "its own",
    )
    entropy: Annotated[float, Field(ge=0, le=1000)] = Field(
        default=1.0, description="For reinforcement learning: the final weight of the entropy bonus, in minutes"
    )
    entropy_factor: Annotated[float, Field(ge=1, le=100)] = Field(
        default=4.0,
        description="For reinforcement learning: the entropy bonus starts at this many times its final weight",
    )
    draws: Annotated[int, Field(ge=2, le=1024)] = Field(
        default=8,
        description="For reinforcement learning: how many routes are sampled for each journey, and compared with "
        "each other",
    )
    hindsight: Annotated[float, Field(ge=0, le=100)] = Field(
        default=0.0,
        description="For reinforcement learning: the weight of hindsight relabelling, which imitates a sample "
        "that never arrived as a route to where it ended",
    )
    cost: Annotated[OwnCost | None, BeforeValidator(as_cost)] = Field(
        default=None,
        description="For reinforcement learning: the cost to minimise in place of a route's minutes, which "
        "`--cost` gives",
    )

    route_temperature: Annotated[float, Field(gt=0)] | None = Field(
        default=1.5,
        description="Each reference route has the weight exp(−minutes lost / this). With none, all have the same "
        "weight",
    )
    route_floor: Share = Field(default=0.03, description="A constant that is added to each reference route's weight")
    soft_targets: bool = Field(
        default=True,
        description="At a fork, make the target the weighted mix of all reference routes, and not only the one "
        "that was drawn",
    )
    near_miss_weight: Share = Field(
        default=0.0,
        description="The share of each target that is spread over all options, with more for those that lose "
        "fewer minutes",
    )
    short_repeats: Annotated[int, Field(ge=1, le=100)] = Field(
        default=6, description="The factor by which journeys of 2 to 5 stations are oversampled"
    )
    changed_repeats: Annotated[int, Field(ge=1, le=100)] = Field(
        default=1, description="On a proposal: the factor by which the journeys that it changes are oversampled"
    )
    new_rate_factor: Annotated[float, Field(gt=0, le=100)] = Field(
        default=1.0,
        description="On a proposal: the factor on the learning rate of the weights for its new stations, lines "
        "and track",
    )
    revision: bool = Field(
        default=False,
        description="Hard-example mining: draw pairs in proportion to how wrong the model last was on them",
    )
    mask_visited: bool = Field(default=True, description="Mask visited stations in training, as the search does")
    sampling: Share = Field(
        default=0.0, description="Scheduled sampling: the probability of feeding back the model's own choice"
    )
    corruption: Share = Field(
        default=0.0, description="The probability of feeding the model a random neighbour in place of the true station"
    )
    label_smoothing: Share = Field(
        default=0.0, description="The share of each target that is spread over every station, masked or not"
    )
    min_loss: bool = Field(
        default=False, description="Learn only the reference route with the lowest loss for each pair"
    )
    disrupted_share: Annotated[float, Field(ge=0, le=0.95)] = Field(
        default=0.0, description="The share of each batch that is disrupted"
    )

    curve_points: Annotated[int, Field(ge=0, le=10)] = Field(
        default=0, description="The number of points on the training curve for each tenfold increase in routes seen"
    )
    snapshots: tuple[Annotated[int, Field(ge=0)], ...] = Field(
        default=(),
        description="Save a snapshot at the curve point nearest to each of these numbers of routes seen, as in 0,5000",
    )
    validation_pairs: Positive = Field(
        default=4000, description="The number of pairs decoded greedily at each validation"
    )
    validation_beam_pairs: Positive = Field(
        default=200, description="The number of validation pairs that are also decoded by beam search"
    )
    test_pairs: Positive | None = Field(
        default=None, description="The number of pairs tested at the end. With none, the whole test split is used"
    )
    stress_pairs: Annotated[int, Field(ge=1, le=1000)] = Field(
        default=1000, description="The number of pairs in each stress test at the end"
    )
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="The device to train on")
    compile: bool = Field(default=False, description="Compile the encoder, which needs a C++ compiler")

    @property
    def sees_disruptions(self) -> bool:
        """False for a model that meets a disruption only as a mask."""
        return self.reads_disruptions or self.abilities.knows_disruptions

    def as_searched(self) -> Self:
        """For a teacher-forced pass that meets the search's mask, whatever the training's was."""
        plain = {"mask_visited": True, "mask": "teacher", "label_smoothing": 0.0, "near_miss_weight": 0.0}
        return self.model_copy(update=plain)

    @field_validator("snapshots", mode="before")
    @classmethod
    def _split_list(cls, value: Any) -> Any:
        return value.split(",") if isinstance(value, str) else value or ()

    @model_validator(mode="after")
    def _check_recipe(self) -> Self:
        if self.decodes_legs and (self.sampling or self.corruption or self.near_miss_weight):
            raise ValueError("sampling, corruption and near_miss_weight apply to station decoders only")
        if self.disrupted_share and not self.reads_disruptions:
            raise ValueError("disrupted_share needs reads_disruptions=true")
        if self.snapshots and not self.curve_points:
            raise ValueError("snapshots are taken at curve points, so curve_points must be at least 1")
        if self.abilities.learns_from != "routes" and (self.snapshots or self.mask != "teacher"):
            raise ValueError(f"snapshots and mask do not apply to the {self.decoder} model")
        if self.objective == "reward" and not self.steps_by_stations:
            raise ValueError(
                f"reinforcement learning needs a decoder that names one station at a time, and {self.decoder} does not"
            )
        if self.cost and self.objective != "reward":
            raise ValueError("a cost is learned from a reward, so it cannot go with objective=imitation")
        if self.min_loss and self.soft_targets:
            raise ValueError("min_loss needs soft_targets=false")
        return self
