"""The selective scan (Gu and Dao, 2023) on the CPU, forward and backward, without PyTorch.

    h[t] = exp(delta[t] · a) · h[t-1] + delta[t] · u[t] · b[t]
    y[t] = Σ over states of c[t] · h[t]  +  d · u[t]

Arrays are float32:

    u, delta, y   batch × length × channels
    a             states × channels, negative
    b, c          batch × length × states
    d             channels

Sixteen channels of one sequence make a job; they advance together in vector registers, and threads share the jobs.
The backward pass keeps one state in every CHUNK steps and recomputes the rest, so that its memory stays in cache.
"""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numba
import numpy as np

from lumenseg.kernels.lanes import WIDTH, exp2, load, spread, store, total

CHUNK = 64
_LOG2_E = np.float32(math.log2(math.e))
_STEPS_WORTH_A_THREAD = 20_000  # jobs × length; waking a thread costs about as much as a tenth of this

# Not cached on disk: Numba unpickles its cache unchecked, and fails where it finds no folder to write to.
_compile = numba.njit(nogil=True, error_model="numpy")


@_compile
def _forward(
    first: int,
    last: int,
    u: np.ndarray,
    delta: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    d: np.ndarray,
    y: np.ndarray,
    saved: np.ndarray,
) -> None:
    _, length, channels = u.shape
    states, blocks = a.shape[0], channels // WIDTH
    h = np.zeros((channels // WIDTH, states, WIDTH), np.float32)
    job = first
    while job < last:
        # Neighbouring blocks of one sequence advance side by side, so that each row is fetched from memory once.
        i, low = divmod(job, blocks)
        high = min(blocks, low + last - job)
        job += high - low
        h[:] = 0
        for t in range(length):
            for block in range(low, high):
                k = block * WIDTH
                if t % CHUNK == 0 and saved.shape[1]:
                    for n in range(states):
                        store(saved, (i, t // CHUNK, n, k), load(h, (block, n, 0)))
                step, value = load(delta, (i, t, k)), load(u, (i, t, k))
                rate, drive, out = step * spread(_LOG2_E), step * value, value * load(d, (k,))
                for n in range(states):
                    state = exp2(rate * load(a, (n, k))) * load(h, (block, n, 0)) + drive * spread(b[i, t, n])
                    store(h, (block, n, 0), state)
                    out = out + state * spread(c[i, t, n])
                store(y, (i, t, k), out)


@_compile
def _backward(
    first: int,
    last: int,
    grad_y: np.ndarray,
    inputs: tuple[np.ndarray, ...],
    saved: np.ndarray,
    grads: tuple[np.ndarray, ...],
) -> None:
    u, delta, a, b, c, d = inputs
    grad_u, grad_delta, grad_a, grad_b, grad_c, grad_d = grads
    _, length, channels = u.shape
    states = a.shape[0]
    h = np.empty((CHUNK + 1, states, WIDTH), np.float32)
    decay = np.empty((CHUNK, states, WIDTH), np.float32)
    grad_h = np.empty((states, WIDTH), np.float32)
    for job in range(first, last):
        i, block = divmod(job, channels // WIDTH)
        k = block * WIDTH
        grad_h[:] = 0
        for chunk in range(saved.shape[1] - 1, -1, -1):
            start = chunk * CHUNK
            steps = min(CHUNK, length - start)
            for n in range(states):
                store(h, (0, n, 0), load(saved, (i, chunk, n, k)))
            for s in range(steps):
                step = load(delta, (i, start + s, k))
                rate, drive = step * spread(_LOG2_E), step * load(u, (i, start + s, k))
                for n in range(states):
                    kept = exp2(rate * load(a, (n, k)))
                    store(decay, (s, n, 0), kept)
                    store(h, (s + 1, n, 0), kept * load(h, (s, n, 0)) + drive * spread(b[i, start + s, n]))
            for s in range(steps - 1, -1, -1):
                t = start + s
                step, value, grad_out = load(delta, (i, t, k)), load(u, (i, t, k)), load(grad_y, (i, t, k))
                drive, grad_drive, grad_step = step * value, spread(0), spread(0)
                for n in range(states):
                    grad_state = load(grad_h, (n, 0)) + grad_out * spread(c[i, t, n])
                    grad_c[block, i, t, n] = total(grad_out * load(h, (s + 1, n, 0)))
                    grad_b[block, i, t, n] = total(grad_state * drive)
                    grad_drive = grad_drive + grad_state * spread(b[i, t, n])
                    grad_before = grad_state * load(decay, (s, n, 0))
                    store(grad_h, (n, 0), grad_before)
                    grad_exponent = grad_before * load(h, (s, n, 0))
                    grad_step = grad_step + grad_exponent * load(a, (n, k))
                    store(grad_a, (i, n, k), load(grad_a, (i, n, k)) + grad_exponent * step)
                store(grad_u, (i, t, k), grad_drive * step + grad_out * load(d, (k,)))
                store(grad_d, (i, k), load(grad_d, (i, k)) + grad_out * value)
                store(grad_delta, (i, t, k), grad_step + grad_drive * value)


def forward(inputs: Sequence[np.ndarray], threads: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """From u, delta, a, b, c and d, return y and the saved states that `backward` needs."""
    arguments = _forward_arguments(inputs, None)
    _share(_forward, [arguments], threads)
    *_, y, saved = arguments
    return y[..., : inputs[0].shape[2]], saved


def forward_into(scans: Sequence[tuple[Sequence[np.ndarray], np.ndarray]], threads: int) -> None:
    """Fill each scan's y from its inputs. Threads share all the scans at once, and so are woken only once."""
    prepared = [_forward_arguments(inputs, y) for inputs, y in scans]
    _share(_forward, prepared, threads)
    for (_, y), (*_, filled, _) in zip(scans, prepared, strict=True):
        if filled is not y:
            y[:] = filled[..., : y.shape[2]]


def _forward_arguments(inputs: Sequence[np.ndarray], out: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """The arrays that `_forward` takes. With an `out` no states are saved, and it serves as y if it has y's shape."""
    u, delta, a, b, c, d = inputs
    batch, length, channels = u.shape
    # The kernel checks no bounds, so the shapes are checked here.
    if (delta.shape, a.shape[1:], d.shape) != (u.shape, (channels,), (channels,)) or not (
        b.shape == c.shape == (batch, length, len(a))
    ):
        raise ValueError(f"the scan's shapes do not agree: {[x.shape for x in inputs]}")
    u, delta, a, d = map(_whole_blocks, (u, delta, a, d))
    y = out if out is not None and out.shape == u.shape else np.empty_like(u)
    saved = np.empty((batch, -(-length // CHUNK) if out is None else 0, *a.shape), np.float32)
    return u, delta, a, _dense(b), _dense(c), d, y, saved


def backward(
    inputs: tuple[np.ndarray, ...], saved: np.ndarray, grad_y: np.ndarray, threads: int = 1
) -> tuple[np.ndarray, ...]:
    """Return the gradients of the `inputs` of `forward`: u, delta, a, b, c and d."""
    u, delta, a, b, c, d = inputs
    batch, _, channels = u.shape
    wide = (*map(_whole_blocks, (u, delta, a)), _dense(b), _dense(c), _whole_blocks(d))
    # Jobs never write to the same place: what they have in common is summed afterwards.
    grad_u, grad_delta = np.empty_like(wide[0]), np.empty_like(wide[0])
    grad_a, grad_d = (np.zeros((batch, *weight.shape), np.float32) for weight in (wide[2], wide[5]))
    grad_b, grad_c = np.empty((2, grad_u.shape[2] // WIDTH, *b.shape), np.float32)
    grads = (grad_u, grad_delta, grad_a, grad_b, grad_c, grad_d)
    _share(_backward, [(_whole_blocks(grad_y), wide, saved, grads)], threads)
    return (
        grad_u[..., :channels],
        grad_delta[..., :channels],
        grad_a.sum(0)[:, :channels],
        grad_b.sum(0),
        grad_c.sum(0),
        grad_d.sum(0)[:channels],
    )


def _dense(array: np.ndarray) -> np.ndarray:
    return np.require(array, np.float32, ["C", "W"])


def _whole_blocks(array: np.ndarray) -> np.ndarray:
    missing = -array.shape[-1] % WIDTH
    return _dense(np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, missing)]) if missing else array)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process id: a forked child inherits its parent's pool, but none of its threads."""
    return ThreadPoolExecutor(thread_name_prefix="scan")


def _share(kernel: Callable[..., None], calls: Sequence[tuple[Any, ...]], threads: int) -> None:
    """Run every job of each call, whose first argument has u's shape. A free thread takes the longest share left.

    Plain threads, unlike Numba's own, may be entered by many.
    """
    sizes = [(call[0].size // call[0].shape[1] // WIDTH, call[0].shape[1]) for call in calls]
    steps = sum(jobs * length for jobs, length in sizes)
    threads = max(1, min(threads, steps // _STEPS_WORTH_A_THREAD * 2))
    shares = []
    for call, (jobs, length) in zip(calls, sizes, strict=True):
        parts = min(jobs, math.ceil(threads * jobs * length / steps))
        cuts = [jobs * part // parts for part in range(parts + 1)]
        shares += [((last - first) * length, (first, last, *call)) for first, last in pairwise(cuts)]
    waiting = iter(sorted(shares, key=lambda share: -share[0]))

    def work() -> None:
        for _, arguments in waiting:
            kernel(*arguments)

    others = [_pool(os.getpid()).submit(work) for _ in range(1, min(threads, len(shares)))]
    work()
    for other in others:
        other.result()
