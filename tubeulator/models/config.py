"""A model's settings: its shape, and how it was trained.

They are part of the checkpoint format, so their defaults never change.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from tubeulator.errors import ConfigError
from tubeulator.models.registry import abilities_of, decoder_spec
from tubeulator.models.specs import NAME, Abilities, Setting

NAVIGATOR = "navigator"  # the shipped model that any network opens with
PASSENGERS = "passengers"

DecoderName = Annotated[str, Field(pattern=NAME)]
Count = Annotated[int, Field(ge=1, le=16)]


class ModelConfig(BaseModel):
    # Checkpoints written before a field existed load with its default, so defaults never change.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    decoder: DecoderName = "gru"
    width: Annotated[int, Field(ge=8, le=2048)] = 128
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    encoder_layers: Count = 3
    encoder_heads: Count = 4
    station_embedding: bool = True  # a learned vector per station, added to the encoder's input
    edge_minutes: bool = True  # travel time as an edge feature
    destination_input: bool = True  # show the destination at every step, not only at the start
    feedback: Literal["input", "after"] = "input"  # "after": the GRU reads its own state, then adds the token
    attention_heads: Count = 8
    attention_norm: bool = False  # fixed-length queries and keys in cross-attention
    attention_layers: Count = 1  # hybrid
    transformer_layers: Count = 2
    mask: Literal["teacher", "own", "inference", "none"] = "teacher"  # whose position it follows in training
    exit_mask: bool = True  # change model
    reads_disruptions: bool = False  # without it, a decoder meets a disruption only as a mask
    arrival_bonus: bool = False  # gru and hybrid: a learned bonus for the destination, when it is the next stop
    looks_ahead: bool = False  # station decoders, in search: mask dead ends beside the target, and after a waypoint
    own_settings: tuple[tuple[str, Setting], ...] = ()  # those that its decoder registered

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
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    epochs: Positive = 20
    epoch_routes: Annotated[int, Field(ge=1, le=20_000_000)] | None = None  # None: one per training pair
    batch: Positive = 256
    learning_rate: Annotated[float, Field(gt=0, le=10)] = 1e-2
    optimiser: Literal["muon", "adamw"] = "muon"  # Muon takes the weight matrices; AdamW always takes the rest
    warmup: Share = 0.05
    weight_decay: Share = 0.01
    clip: Annotated[float, Field(gt=0)] = 1.0

    # A reference route weighs exp(-minutes lost / route_temperature) + route_floor. None: all alike.
    route_temperature: Annotated[float, Field(gt=0)] | None = 1.5
    route_floor: Share = 0.03
    soft_targets: bool = True  # at a fork, aim at the weights of all reference routes, not only the drawn one
    near_miss_weight: Share = 0.0  # the share of each target spread over all options, by minutes lost
    short_repeats: Annotated[int, Field(ge=1, le=100)] = 6  # how much more often to draw 2-5 station journeys
    revision: bool = False  # draw pairs in proportion to how wrong the model last was on them
    mask_visited: bool = True  # as the search does
    sampling: Share = 0.0  # chance of feeding back the model's own choice
    corruption: Share = 0.0  # chance of feeding a random neighbour of the true station
    label_smoothing: Share = 0.0
    min_loss: bool = False  # learn only each pair's easiest reference route
    disrupted_share: Annotated[float, Field(ge=0, le=0.95)] = 0.0  # of each batch

    curve_points: Annotated[int, Field(ge=0, le=10)] = 0  # validations for each tenfold of routes seen
    snapshots: tuple[Annotated[int, Field(ge=0)], ...] = ()  # keep the curve points nearest to these routes seen
    validation_pairs: Positive = 4000  # decoded greedily each epoch
    validation_beam_pairs: Positive = 200  # and with the beam
    test_pairs: Positive | None = None  # None: the whole split
    stress_pairs: Annotated[int, Field(ge=1, le=1000)] = 1000  # in each disruption test
    device: Literal["auto", "cpu", "cuda"] = "auto"
    compile: bool = False

    @property
    def sees_disruptions(self) -> bool:
        """False for a model that meets a disruption only as a mask."""
        return self.disrupted_share > 0 or self.abilities.knows_disruptions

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
        if self.min_loss and self.soft_targets:
            raise ValueError("min_loss needs soft_targets=false")
        return self
