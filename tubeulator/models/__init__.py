"""The encoder, the decoders, their masks and their checkpoints."""
