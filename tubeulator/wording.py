"""Numbers and models in words, the same in the terminal and in the app."""

_MODELS = {
    "gru": "GRU",
    "hybrid": "Hybrid",
    "transformer": "Transformer",
    "change": "Change model",
    "line": "Line model",
    "gru-published": "GRU, published recipe",
    "hybrid-published": "Hybrid, published recipe",
    "exact": "Exact router",
}


def model_label(name: str) -> str:
    return _MODELS.get(name, name)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(probability: float) -> str:
    """Never rounds a possibility to 0% or an uncertainty to 100%."""
    if 0 < probability < 0.0001:
        return "<0.01%"
    if 0.9995 <= probability < 1:
        return ">99.9%"
    return f"{probability:.2%}" if 0 < probability < 0.01 else f"{probability:.1%}"
