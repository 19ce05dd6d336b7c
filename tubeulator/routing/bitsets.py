"""Sets of stations as rows of 64-bit words."""

import numpy as np


def station_bits(size: int) -> np.ndarray:
    """[size, words]: row i is the set that holds only station i."""
    stations = np.arange(size)
    bits = np.zeros((size, size // 64 + 1), dtype=np.uint64)
    bits[stations, stations // 64] = np.uint64(1) << (stations % 64).astype(np.uint64)
    return bits


def pack(members: np.ndarray) -> np.ndarray:
    """[rows, stations] of booleans to [rows, words]."""
    padded = np.zeros((len(members), (members.shape[1] // 64 + 1) * 64), dtype=bool)
    padded[:, : members.shape[1]] = members
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")
