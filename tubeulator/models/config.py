"""The settings that decide a model's shape. Variants of a model are settings, never copies of its code."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tubeulator.errors import ConfigError
from tubeulator.models.plugins import abilities_of, decoder_spec
from tubeulator.models.registry import NAME, Abilities, Setting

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
