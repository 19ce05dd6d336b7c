"""The encoder, the decoders and the masks that they decode under."""
