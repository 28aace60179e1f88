"""Fit a vessel's width to each profile of one photograph. Lengths are in working pixels.

One profile cannot tell a wide, faint vessel from a narrow, dark one that is more blurred. So all are fitted together,
by Gauss-Newton steps, under priors that tie each to what the whole photograph shares: its blur, how a vessel's
depth follows from its width and class, and how bright the light reflex is. The priors count in proportion to what the
model leaves unexplained, so a sharp, clean profile speaks for itself.
"""

import numpy as np

from lumenseg.vessels.calibre.model import BLUR, CENTRE, DEPTH, LEVEL, NEIGHBOUR, REFLEX, WIDTH, linearised
from lumenseg.vessels.calibre.model import PARAMETERS as _OWN

# After a profile's own parameters come the photograph's. In logarithms, a vessel's depth is expected to be the
# background's level + contrast + darkening × its width, less paleness if it is an artery.
# Blur hides a narrow vessel's reflex, which would pass it off as wider, so it is expected to be the photograph's.
_ALL = _OWN + 5
_PHOTO_BLUR, _CONTRAST, _DARKENING, _PALENESS, _PHOTO_REFLEX = range(_OWN, _ALL)

_USUAL = np.array([0.57, 0.53, 0.08])  # darkening, paleness and reflex
_USUAL_SPREADS = np.array([0.1, 0.1, 0.03])
_SPREADS = np.array([0.16, 0.2, 0.16, 1.5, 0.5])  # the priors' standard deviations, in the order of `_priors`
_HALF_REFLEX_WIDTH = 5.0  # a vessel of this width has half of the photograph's reflex, and a thinner one hardly any
_USUAL_BLUR, _USUAL_WIDTH = 1.5, 6.0
_GRAIN_SHARE = 1 / 20  # of a sum of squared residuals is one sample's variance, if they are independent
_TEXTURE_SHARE = 0.6  # the same for the retina's texture, whose errors are alike across a whole profile
_MIN_TEXTURE = 0.0005  # keeps a slight pull towards `_USUAL` in a picture that has none
_STEPS = 5
_LONGEST_STEP = 0.7
_LONGEST_SHARPENING = 0.2  # walls that turn sharp before they are in place throw the next step far off


def fit_widths(
    profiles: np.ndarray,
    grain: np.ndarray,
    offsets: np.ndarray,
    room: np.ndarray,
    guesses: np.ndarray,
    is_artery: np.ndarray,
) -> np.ndarray:
    """Float: the width of each profile's vessel.

    Args:
        profiles: profiles × samples, in grey levels.
        grain: for each profile, the variance of a sample that is due to the sensor's noise.
        offsets: float32, profiles × samples: each sample's signed distance from the centre line.
        room: float32, profiles × samples: each sample's distance from the next vessel. Those within it are not used.
        guesses: a width for each profile, to start from.
        is_artery: bool, for each profile.
    """
    levels, clear = profiles.astype(np.float32), room > 0
    middle = levels.shape[1] // 2
    ground = (levels * clear).max(axis=1).clip(1)
    beside = clear & (np.abs(offsets) > guesses[:, None] / 2 + 2)

    parameters = np.zeros((len(levels), _ALL))
    parameters[:, LEVEL] = ground
    parameters[:, DEPTH] = np.log((ground - levels[:, middle - 3 : middle + 3].min(axis=1)).clip(1))
    parameters[:, WIDTH] = np.log(0.85 * guesses.clip(1))
    parameters[:, [BLUR, _PHOTO_BLUR]] = np.log(_USUAL_BLUR)
    parameters[:, _DARKENING:] = _USUAL
    parameters[:, _CONTRAST] = np.median(_priors(parameters, ground, is_artery)[:, 1, _ALL]) * -_SPREADS[1]

    for number in range(_STEPS):
        terms = linearised(parameters[:, :_OWN], levels, offsets, room) * clear[:, None]
        products = (terms @ terms.transpose(0, 2, 1)).astype(float)
        misfit = products[:, _OWN, _OWN] + 0.1
        # Beside the vessel, what the sensor's noise does not explain is the retina's texture.
        roughness = (terms[:, _OWN] ** 2 * beside).sum(axis=1) + 0.1
        texture = max(0, 1 - np.median(grain * beside.sum(axis=1) / roughness))
        # The first misfit is mostly that of the guess, so it must not hand the fit over to the priors.
        share = _GRAIN_SHARE + _TEXTURE_SHARE * texture * (1 if number else 0.1)
        variance = share * (misfit + np.median(misfit)) / 2
        equations = products[:, :_OWN] / variance[:, None, None]
        parameters += _step(parameters, equations, _priors(parameters, ground, is_artery), texture)
    return np.exp(parameters[:, WIDTH])


def _priors(parameters: np.ndarray, ground: np.ndarray, is_artery: np.ndarray) -> np.ndarray:
    """Profiles × 5 × 14: a linear equation for the step from each prior, in units of its standard deviation.

    The priors are on blur, depth, reflex, centre and the neighbour's depth. An equation's last term is its right-hand
    side: how far the parameters now are from what the prior expects.
    """
    of = parameters.T
    size = of[WIDTH] - np.log(_USUAL_WIDTH)
    depth = np.log(ground) + of[_CONTRAST] + of[_DARKENING] * size - of[_PALENESS] * is_artery
    rows = np.zeros((len(parameters), 5, _ALL + 1))
    rows[:, 0, [BLUR, _PHOTO_BLUR]] = rows[:, 1, [DEPTH, _CONTRAST]] = 1, -1
    rows[:, 1, WIDTH], rows[:, 1, _DARKENING], rows[:, 1, _PALENESS] = -of[_DARKENING], -size, is_artery
    rows[:, 2, REFLEX] = rows[:, 3, CENTRE] = rows[:, 4, NEIGHBOUR] = 1
    shine = 1 / (1 + (_HALF_REFLEX_WIDTH / np.exp(of[WIDTH])) ** 4)
    rows[:, 2, _PHOTO_REFLEX] = -shine
    reflex = shine * of[_PHOTO_REFLEX]
    gaps = of[_PHOTO_BLUR] - of[BLUR], depth - of[DEPTH], reflex - of[REFLEX], -of[CENTRE], 1 - of[NEIGHBOUR]
    rows[:, :, _ALL] = np.column_stack(gaps)
    return rows / _SPREADS[:, None]


def _step(parameters: np.ndarray, equations: np.ndarray, priors: np.ndarray, texture: float) -> np.ndarray:
    """The change of `parameters`. `equations` is profiles × 8 × 9: normal equations, with the right-hand side last."""
    ridge = 1e-4 * np.eye(_ALL, _ALL + 1)  # keeps a flat profile's equations solvable
    system = priors[:, :, :_ALL].transpose(0, 2, 1) @ priors + ridge
    system[:, :_OWN, :_OWN] += equations[:, :, :_OWN]
    system[:, :_OWN, _ALL] += equations[:, :, _OWN]

    # Eliminating each profile's own parameters leaves equations in the photograph's (the Schur complement).
    own = _solved(system[:, :_OWN])
    votes = 1 / (4 + (priors[:, :2, _ALL] ** 2).sum(axis=1))  # as under a Student's t: an odd profile has little say
    votes /= votes.sum()
    through_own = np.tensordot(system[:, :_OWN, _OWN:_ALL] * votes[:, None, None], own, ((0, 1), (0, 1)))
    pooled = np.tensordot(votes, system[:, _OWN:, _OWN:], 1) - through_own
    pull = (_MIN_TEXTURE + texture) / _USUAL_SPREADS[:, None] ** 2
    pooled[2:, 2:] += pull * np.column_stack([np.eye(len(_USUAL)), _USUAL - parameters[0, _DARKENING:]])
    shared = np.linalg.solve(pooled[:, :-1], pooled[:, -1])
    shared /= max(1, np.abs(shared).max() / _LONGEST_STEP, -shared[0] / _LONGEST_SHARPENING)

    step = np.column_stack([np.tensordot(own, np.append(-shared, 1), 1), np.tile(shared, (len(own), 1))])
    step[:, DEPTH:] = step[:, DEPTH:].clip(-_LONGEST_STEP, _LONGEST_STEP)
    return step


def _solved(systems: np.ndarray) -> np.ndarray:
    """Solve many small positive definite systems, each given with its right-hand sides as further columns.

    Gaussian elimination on all at once is quicker than `np.linalg.solve`, which calls LAPACK for each.
    """
    size, rows = systems.shape[1], systems.transpose(1, 2, 0).copy()
    for pivot in range(size):
        rows[pivot, pivot + 1 :] /= rows[pivot, pivot]
        rows[pivot + 1 :, pivot + 1 :] -= rows[pivot + 1 :, pivot, None] * rows[pivot, pivot + 1 :]
    for pivot in range(size - 1, 0, -1):
        rows[:pivot, size:] -= rows[:pivot, pivot, None] * rows[pivot, size:]
    return rows[:, size:].transpose(2, 0, 1).copy()
