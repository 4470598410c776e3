"""The numbers by which a Cryptomatte pass names objects and materials."""

from functools import lru_cache

_WORD = 0xFFFFFFFF


@lru_cache(maxsize=1 << 16)
def name_hash(name: str) -> int:
    """Returns the bits of the pass's float: MurmurHash3, with an exponent that keeps it finite."""
    data, state = name.encode(errors="surrogateescape"), 0
    for start in range(0, len(data), 4):
        block = int.from_bytes(data[start : start + 4], "little")
        state ^= _rotated(block * 0xCC9E2D51, 15) * 0x1B873593 & _WORD
        if start + 4 <= len(data):
            state = (_rotated(state, 13) * 5 + 0xE6546B64) & _WORD
    state ^= len(data)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> shift) * factor & _WORD
    exponent = min(max(state >> 23 & 255, 1), 254)
    return state & ~(255 << 23) | exponent << 23


def _rotated(word: int, bits: int) -> int:
    word &= _WORD
    return (word << bits | word >> 32 - bits) & _WORD
