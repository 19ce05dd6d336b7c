"""Released constants that the registry has replaced. They list our own decoders only."""

DECODERS = ("gru", "hybrid", "transformer", "change", "line")
MODELS = (*DECODERS, "navigator")
LEG_DECODERS = ("change", "line")
RECURRENT_DECODERS = ("gru", "hybrid")
