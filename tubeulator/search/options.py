"""How to search, as one value. The library's keywords, the flags, the links and the widgets are all read from it.

To add an option, declare it here and act on it in the search. No torch: the exact router checks its arguments too.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from tubeulator.errors import JourneyError
from tubeulator.text.wording import counted

Strategy = Literal["beam", "sample", "diverse"]
BEAM, SAMPLE, DIVERSE = STRATEGIES = get_args(Strategy)
DEFAULT_BEAM, MAX_BEAM = 20, 200

Adjust = Callable[..., Any]  # (prefix ids, option ids, logits) -> logits
_PLAIN = BeforeValidator(lambda value: value.item() if hasattr(value, "item") else value)  # in place of numpy's


def _option(title: str, description: str, *, alias: str | None = None, **more: Any) -> Any:
    """Bounds are pydantic's. The rest is for the app: a `step`, the `strategies` that show it, and if it `reweighs`."""
    bounds = {key: more.pop(key) for key in ("ge", "gt", "le") if key in more}
    return Field(title=title, description=description, alias=alias, strict=True, json_schema_extra=more, **bounds)


@dataclass(frozen=True)
class SearchOptions:
    __pydantic_config__ = ConfigDict(allow_inf_nan=False)

    width: Annotated[
        int,
        _option(
            "Beam width",
            "The beam width: how many hypotheses the search keeps, or how many samples it draws. A width of 1 is "
            "greedy decoding.",
            alias="beam",
            ge=1,
            le=MAX_BEAM,
        ),
        _PLAIN,
    ] = DEFAULT_BEAM
    temperature: Annotated[
        float,
        _option(
            "Temperature",
            "The logits are divided by this. A value above 1 flattens every choice, and one below 1 sharpens it.",
            ge=0.1,
            le=10,
            step=0.25,
            reweighs=True,
        ),
        _PLAIN,
    ] = 1.0
    strategy: Annotated[
        Strategy,
        Field(
            title="Search",
            description="A beam keeps the most probable routes. Sampling draws each step by its probability. A diverse "
            "beam prefers routes that share little track with those that it has kept.",
        ),
    ] = "beam"
    top_p: Annotated[
        float,
        _option(
            "Top-p",
            "Nucleus filtering: at each fork, keep only the most probable options whose probabilities add up to this.",
            gt=0,
            le=1,
            step=0.05,
        ),
        _PLAIN,
    ] = 1.0
    top_k: Annotated[
        int,
        _option(
            "Top-k",
            "At each fork, keep only this many of the most probable options. 0 keeps them all.",
            ge=0,
            le=MAX_BEAM,
        ),
        _PLAIN,
    ] = 0
    seed: Annotated[
        int,
        _option(
            "Seed",
            "The random seed for sampling. The same seed and journey give the same samples.",
            ge=0,
            le=2**32 - 1,
            strategies=[SAMPLE],
        ),
        _PLAIN,
    ] = 0
    length_penalty: Annotated[
        float,
        _option(
            "Length penalty",
            "Routes are ranked by their log-probability divided by their number of steps to this power. A value above "
            "0 favours longer routes.",
            ge=-3,
            le=3,
            step=0.25,
            strategies=[BEAM, DIVERSE],
        ),
        _PLAIN,
    ] = 0.0
    by_minutes: Annotated[
        bool,
        _option("Fastest first", "Rank the routes that the search found by their minutes in the timetable."),
        _PLAIN,
    ] = False
    told: Annotated[
        bool,
        _option(
            "Told", "Whether the model is given the disruptions as an input. The mask blocks closed track either way."
        ),
        _PLAIN,
    ] = True
    mask: Annotated[
        bool | None,
        _option(
            "Adjacency mask",
            "Whether to apply the adjacency mask. Without it, a model that names stations may jump between stations "
            "that no line joins. The default is as the model was trained.",
        ),
        _PLAIN,
    ] = None
    rounds: Annotated[
        int | None,
        _option(
            "Rounds",
            "How many rounds of message passing the navigator runs. By default, it runs until its values stop "
            "changing.",
            ge=0,
        ),
        _PLAIN,
    ] = None
    adjust: Annotated[
        Adjust | None,
        WithJsonSchema({}),
        Field(
            description="A function (prefix ids, option ids, logits) -> logits, which is called at each fork with "
            "NumPy arrays. The logits that it returns steer the search, and minus infinity rules an "
            "option out."
        ),
    ] = None

    # The rest are ours to set.
    record: SkipJsonSchema[bool] = False  # keep every step's probabilities
    inspect: SkipJsonSchema[bool] = False  # also raw logits, states and attention, even at steps with no choice
    mask_dead_ends: SkipJsonSchema[bool] = False
    first_only: SkipJsonSchema[bool] = False  # stop as soon as the first route is certain
    floor: SkipJsonSchema[float] = 0.0  # drop any hypothesis that is less probable, which makes work in bulk quicker

    @classmethod
    def given(cls, **keywords: Any) -> "SearchOptions":
        """From a user's. A value that makes no sense raises an error that names it."""
        for unknown in keywords.keys() - KEYWORDS.keys():
            raise JourneyError(f"There is no option called {unknown!r}. The search options are: {', '.join(KEYWORDS)}.")
        try:
            return _ADAPTER.validate_python(keywords)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise JourneyError(f"`{name}` must be {_allowed(KEYWORDS[name])}, not {keywords[name]!r}.") from error

    def value(self, keyword: str) -> Any:
        return self.width if keyword == "beam" else getattr(self, keyword)

    def changed(self, keyword: str, value: Any) -> "SearchOptions":
        return replace(self, **{"width" if keyword == "beam" else keyword: value})

    @property
    def ranks_by_probability(self) -> bool:
        """Whether the most probable extensions are the ones kept."""
        return self.strategy == BEAM and not (self.top_p < 1 or self.top_k or self.length_penalty or self.adjust)

    def greedy(self) -> "SearchOptions":
        """Always the best option, under the same masks and hook."""
        return replace(self, width=1, strategy="beam", length_penalty=0.0, by_minutes=False)


_ADAPTER = TypeAdapter(SearchOptions)
# Each option that a user may give, as JSON Schema describes it.
KEYWORDS: dict[str, dict[str, Any]] = {
    name: schema | schema.get("anyOf", [{}])[0] for name, schema in _ADAPTER.json_schema()["properties"].items()
}
NUMBER_TYPES = {"integer": int, "number": float}


def _allowed(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return f"one of {', '.join(schema['enum'])}"
    if schema.get("type") not in NUMBER_TYPES:
        return "True or False" if schema.get("type") == "boolean" else "a function of (prefix, options, logits)"
    kind, most = "a whole number" if schema["type"] == "integer" else "a number", schema.get("maximum")
    if "minimum" not in schema:
        return f"{kind} above {schema['exclusiveMinimum']} and at most {most}"
    return f"{kind} from {schema['minimum']} to {most}" if most else f"{kind} of {schema['minimum']} or more"


def option_help(keyword: str) -> str:
    schema = KEYWORDS[keyword]
    return f"{schema['description']} It is {_allowed(schema)}." if "maximum" in schema else schema["description"]


def width_words(strategy: str, width: int) -> str:
    return {SAMPLE: counted(width, "draw"), DIVERSE: f"diverse, width {width}"}.get(strategy, f"width {width}")
