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

    decoder: DecoderName = Field(default="gru", description="Which decoder it is: `--model`")
    width: Annotated[int, Field(ge=8, le=2048)] = Field(
        default=128, description="The size of a station's vector, and of the decoder's state"
    )
    dropout: Annotated[float, Field(ge=0, lt=1)] = Field(
        default=0.0, description="The share of activations dropped in training"
    )
    encoder_layers: Count = Field(default=3, description="Layers of graph attention")
    encoder_heads: Count = Field(default=4, description="Heads in each of those")
    station_embedding: bool = Field(
        default=True, description="Add a learned vector for each station to the encoder's input"
    )
    edge_minutes: bool = Field(default=True, description="Give the encoder each hop's minutes")
    destination_input: bool = Field(
        default=True, description="Show the destination at every step, and not only at the start"
    )
    feedback: Literal["input", "after"] = Field(
        default="input", description="With after, a GRU reads its own state, and the last choice is added afterwards"
    )
    attention_heads: Count = Field(default=8, description="Heads of the hybrid's and the Transformer's attention")
    attention_norm: bool = Field(default=False, description="Give queries and keys a fixed length in cross-attention")
    attention_layers: Count = Field(default=1, description="Layers of the hybrid's cross-attention")
    transformer_layers: Count = Field(default=2, description="Layers of the Transformer")
    mask: Literal["teacher", "own", "inference", "none"] = Field(
        default="teacher",
        description="Whose position the mask follows in training. With inference, only searches are masked",
    )
    exit_mask: bool = Field(default=True, description="Let the change model name only exits on its line")
    reads_disruptions: bool = Field(
        default=False, description="Tell the decoder of disruptions. Without it, it meets one only as a mask"
    )
    arrival_bonus: bool = Field(
        default=False, description="For gru and hybrid: a learned bonus for the destination, when it is the next stop"
    )
    looks_ahead: bool = Field(
        default=False, description="In a search, mask dead ends beside the target, and after a waypoint"
    )
    own_settings: tuple[tuple[str, Setting], ...] = Field(default=(), description="Those that its decoder registered")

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
        default=0, description="For the first weights, and the order of the routes"
    )
    epochs: Positive = Field(default=20, description="How many times it is validated and saved")
    epoch_routes: Annotated[int, Field(ge=1, le=20_000_000)] | None = Field(
        default=None, description="Routes in an epoch. With none, one for each training pair"
    )
    batch: Positive = Field(default=256, description="Routes in a step")
    learning_rate: Annotated[float, Field(gt=0, le=10)] = Field(
        default=1e-2, description="At its peak, after the warm-up"
    )
    optimiser: Literal["muon", "adamw"] = Field(
        default="muon", description="Muon takes the weight matrices, and leaves the rest to AdamW"
    )
    adamw_factor: Annotated[float, Field(gt=0, le=100)] = Field(
        default=1.0, description="On the rate of what Muon leaves to AdamW: embeddings, biases and norms"
    )
    muon_iterations: Annotated[int, Field(ge=1, le=10)] = Field(
        default=4, description="Of Newton and Schulz, by which Muon makes each update orthogonal"
    )
    warmup: Share = Field(default=0.05, description="The share of steps over which the rate rises")
    weight_decay: Share = Field(default=0.01, description="Decoupled from the gradient, as in AdamW")
    keep: Literal["accuracy", "loss", "last"] = Field(
        default="accuracy", description="Which epoch is saved: by validation accuracy or loss, or the last"
    )
    clip: Annotated[float, Field(gt=0)] = Field(default=1.0, description="The longest that a gradient may be")

    objective: Literal["imitation", "reward"] = Field(
        default="imitation", description="Whether it copies a teacher's routes, or learns from what its own cost"
    )
    entropy: Annotated[float, Field(ge=0, le=1000)] = Field(
        default=1.0, description="Under a reward: the weight of the entropy bonus at the end, in minutes"
    )
    entropy_factor: Annotated[float, Field(ge=1, le=100)] = Field(
        default=4.0, description="Under a reward: how many times as large the entropy's weight is at the start"
    )
    draws: Annotated[int, Field(ge=2, le=1024)] = Field(
        default=8, description="Under a reward: how many routes are drawn for each journey, and compared"
    )
    hindsight: Annotated[float, Field(ge=0, le=100)] = Field(
        default=0.0, description="Under a reward: the weight of copying a lost draw, as a route to where it went"
    )
    cost: Annotated[OwnCost | None, BeforeValidator(as_cost)] = Field(
        default=None, description="Under a reward: what counts against a route in place of its minutes: `--cost`"
    )

    route_temperature: Annotated[float, Field(gt=0)] | None = Field(
        default=1.5, description="A reference route weighs exp(−minutes lost / this). With none, all weigh alike"
    )
    route_floor: Share = Field(default=0.03, description="Added to each of those weights")
    soft_targets: bool = Field(
        default=True, description="At a fork, aim at the weights of all reference routes, and not only at the one drawn"
    )
    near_miss_weight: Share = Field(
        default=0.0, description="The share of each target that is spread over all options, by minutes lost"
    )
    short_repeats: Annotated[int, Field(ge=1, le=100)] = Field(
        default=6, description="How many times as often journeys of 2 to 5 stations are drawn"
    )
    changed_repeats: Annotated[int, Field(ge=1, le=100)] = Field(
        default=1, description="On a proposal: how many times as often the journeys that it changes are drawn"
    )
    new_rate_factor: Annotated[float, Field(gt=0, le=100)] = Field(
        default=1.0, description="On a proposal: on the rate of the weights of its new stations, lines and track"
    )
    revision: bool = Field(
        default=False, description="Draw pairs in proportion to how wrong the model last was on them"
    )
    mask_visited: bool = Field(default=True, description="Mask visited stations in training, as the search does")
    sampling: Share = Field(default=0.0, description="The chance of feeding back the model's own choice")
    corruption: Share = Field(default=0.0, description="The chance of feeding a random neighbour of the true station")
    label_smoothing: Share = Field(
        default=0.0, description="The share of each target that is spread over every station, masked or not"
    )
    min_loss: bool = Field(default=False, description="Learn only each pair's easiest reference route")
    disrupted_share: Annotated[float, Field(ge=0, le=0.95)] = Field(
        default=0.0, description="The share of each batch that is disrupted"
    )

    curve_points: Annotated[int, Field(ge=0, le=10)] = Field(
        default=0, description="Validations for each tenfold of routes seen"
    )
    snapshots: tuple[Annotated[int, Field(ge=0)], ...] = Field(
        default=(), description="Keep the model at the curve points nearest to these routes seen, as in 0,5000"
    )
    validation_pairs: Positive = Field(default=4000, description="Pairs decoded greedily at each validation")
    validation_beam_pairs: Positive = Field(default=200, description="Pairs also decoded with the beam")
    test_pairs: Positive | None = Field(default=None, description="Pairs tested at the end. With none, the whole split")
    stress_pairs: Annotated[int, Field(ge=1, le=1000)] = Field(
        default=1000, description="Pairs in each stress test at the end"
    )
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="Where it trains")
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
            raise ValueError(f"a reward trains decoders that step by stations, and {self.decoder} does not")
        if self.cost and self.objective != "reward":
            raise ValueError("a cost is learned from a reward, so it cannot go with objective=imitation")
        if self.min_loss and self.soft_targets:
            raise ValueError("min_loss needs soft_targets=false")
        return self
