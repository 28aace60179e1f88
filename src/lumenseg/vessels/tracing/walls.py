"""Read the input's own pixels along rays, to find a vessel's walls and its tip.

Points are complex (x + iy), directions are complex of length 1, and lengths are in working pixels.
"""

import numpy as np

from lumenseg.vessels.tracing.canvas import Canvas

_GAP = 90  # coverage; between close neighbours it never falls to 0


def run_lengths(canvas: Canvas, origins: np.ndarray, directions: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """How far each ray runs inside the mask, or NaN where it is still inside at its reach.

    The mask is summed along the ray, which finds the wall to a fraction of a pixel at any angle.
    """
    step = 0.5 * canvas.scale
    runs = np.full(len(origins), np.nan)
    samples = 2 ** np.ceil(np.log2(reaches / step + 4)).astype(int)  # rays of about one length go together
    for count in np.flatnonzero(np.bincount(samples)).tolist():
        distances = (np.arange(count) + 0.5) * step
        rays = np.flatnonzero(samples == count)
        profile = canvas.along_rays(canvas.source, origins[rays], directions[rays], distances)
        # A smooth centre line may pass just beside a thin vessel, so the first pixel does not end the ray.
        outside = (profile < _GAP) & (distances > max(1, canvas.scale))
        wall = outside.argmax(axis=1)
        covered = np.einsum("ij,ij->i", profile, np.arange(count) <= wall[:, None], dtype=np.float32)
        runs[rays] = np.where(outside[np.arange(len(rays)), wall], covered.astype(float) * step / 255, np.nan)
    return runs


def wall_distances(
    canvas: Canvas, points: np.ndarray, directions: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far the wall is on either side of vessels of about these `radii`; the first side is `directions` × i."""
    normals = np.concatenate([directions * 1j, directions * -1j])
    near, far = run_lengths(canvas, np.tile(points, 2), normals, np.tile(1.5 * radii + 1, 2)).reshape(2, -1)
    return near, far
