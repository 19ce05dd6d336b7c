"""The one place where logits become masked probabilities, for training and for every search."""

import torch
from torch import Tensor

# Finite in float16, unlike -inf or -1e9, and still exactly zero after a softmax.
MASKED_LOGIT = -1e4


def masked_log_probs(logits: Tensor, allowed: Tensor, temperature: float = 1.0) -> Tensor:
    if temperature != 1.0:
        logits = logits / temperature
    return torch.log_softmax(torch.where(allowed, logits, MASKED_LOGIT), dim=-1)
