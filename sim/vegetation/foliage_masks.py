"""The alpha masks of the built-in plants' foliage cards."""

from functools import cache

import numpy as np

# A card is a triangle that fans out from its root. These are its corners in the texture.
CARD_UVS = np.array([[0.5, 0.0], [1.0, 1.0], [0.0, 1.0]])
_TEXELS = 128
_STEPS = (np.arange(_TEXELS) + 0.5) / _TEXELS
_PLACES = _STEPS[None, :] + 1j * _STEPS[:, None]  # u + iv, with row 0 at v = 0


@cache
def needles() -> np.ndarray:
    """Returns the mask of a twig with five bristly shoots."""
    solid = _blade(0.5, 0.5 + 0.95j, 0.03)
    shoots = [(0.12j, 0.88j), (0.2j, 0.17 + 0.62j), (0.5j, 0.33 + 0.9j)]
    for start, end in (*shoots, *((start, -end.conjugate()) for start, end in shoots[1:])):
        heading = (end - start) / abs(end - start)
        for root in 0.5 + np.linspace(start, end, 11):
            for turn in np.exp([-0.6j, 0.6j]):
                solid |= _blade(root, root + 0.11 * heading * turn, 0.03)
    return solid


@cache
def leaves() -> np.ndarray:
    """Returns the mask of a twig with seven pointed leaves."""
    solid = _blade(0.5, 0.5 + 0.8j, 0.02) | _blade(0.5 + 0.7j, 0.5 + 0.99j, 0.18)
    for root, tip in ((0.22j, 0.2 + 0.48j), (0.48j, 0.33 + 0.7j), (0.72j, 0.42 + 0.97j)):
        solid |= _blade(0.5 + root, 0.5 + tip, 0.17)
        solid |= _blade(0.5 - root.conjugate(), 0.5 - tip.conjugate(), 0.17)
    return solid


@cache
def blades() -> np.ndarray:
    """Returns the mask of a tuft of grass."""
    tips_u = np.array([-0.42, -0.24, -0.15, -0.01, 0.1, 0.2, 0.36])
    tips_v = np.array([0.93, 0.72, 0.99, 0.8, 0.97, 0.66, 0.9])
    tips = (tips_u + 1j * tips_v).tolist()
    return np.asarray(np.any([_blade(0.5, 0.5 + tip, 0.04) for tip in tips], axis=0))


def _blade(root: complex, tip: complex, width: float) -> np.ndarray:
    """Returns the mask of a shape that is widest near its root, and pointed at its tip."""
    local = (_PLACES - root) / (tip - root)
    profile = np.sin(np.pi * np.clip(local.real, 0, 1) ** 0.7)
    return np.asarray(np.abs(local.imag) * abs(tip - root) < (profile - 1e-6) * width / 2)
