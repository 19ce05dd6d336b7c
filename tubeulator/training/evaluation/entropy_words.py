"""What entropy did, where runs by reward with it and without it are compared."""

from typing import NamedTuple

from tubeulator.models.checkpoints.manifest import OWN_LOOP, Manifest
from tubeulator.models.labels import model_label
from tubeulator.text.wording import percent

COLLAPSED, CLEAR_GAP = 0.85, 0.05  # of the probability on the first route, and how much less the other run has there


class Collapse(NamedTuple):
    spread: str  # the two runs' names
    collapsed: str
    words: str


def collapse_among(manifests: dict[str, Manifest]) -> Collapse | None:
    """Two finished runs that began alike and were rewarded by minutes, of which only one had entropy."""
    runs = {
        name: manifest
        for name, manifest in manifests.items()
        if manifest.trained and manifest.config.objective == "reward" and not manifest.config.cost
        if manifest.profile != OWN_LOOP and manifest.history[-1].first_probability is not None
    }
    pairs = (
        (spread, collapsed)
        for spread, one in runs.items()
        for collapsed, other in runs.items()
        if one.config.entropy and not other.config.entropy and _began(one) == _began(other)
    )
    if not (names := next(pairs, None)):
        return None
    spread, collapsed = (runs[name].history[-1] for name in names)
    has_collapsed = (collapsed.first_probability or 0) >= max(COLLAPSED, (spread.first_probability or 0) + CLEAR_GAP)
    without = "Without entropy, the beam collapses" if has_collapsed else "Without entropy"
    first, right = (
        [percent(getattr(each, figure)) for each in (collapsed, spread)]
        for figure in ("first_probability", "top1_within_1min")
    )
    words = (
        f"{without}: “{model_label(names[1])}” ends by giving its first route {first[0]} of the probability, and is "
        f"within a minute of the fastest on {right[0]} of journeys. With entropy, “{model_label(names[0])}” gives it "
        f"{first[1]}, and is within a minute on {right[1]}."
    )
    return Collapse(*names, words)


def _began(manifest: Manifest) -> tuple[object, ...]:
    config = manifest.config
    return config.decoder, manifest.init, manifest.network, config.epochs * (manifest.epoch_routes or 0)
