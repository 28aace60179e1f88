"""The papers' losses, a penalty for marking a picture that holds nothing, and losses for points and attributes.

Departures from the papers:
- LightCF-Net's Eq. 14 sums the cross-entropy over the pixels. Here it is their mean, or it would swamp the Dice term.
- `squared` puts squares in Dice's denominator, as LFRA-Net's authors' code does. The paper's Eq. 25 has none.
- Dice adds 1 to its numerator and denominator, so that it is defined where nothing is marked.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from lumenseg.inference.operating_point import SUREST_SHARE
from lumenseg.training.recipe import Loss

_SMOOTHING = 1.0
_POINT_SPREAD = 0.015  # of the side: the standard deviation of a point's heat map


def segmentation_loss(logits: Tensor, labels: Tensor, loss: Loss, known: Tensor | None = None) -> Tensor:
    """For one class. All are float32, batch × 1 × height × width.

    `known` is the share of each pixel that is labelled at all, and `labels` the share that is labelled as the class.
    Dice alone is LFRA-Net's Eq. 25; with cross-entropy it is LightCF-Net's Eq. 14.
    """
    weights = (1 + loss.thin * _thin_parts(labels)).flatten(1) if loss.thin else None
    logits, labels, known = logits.flatten(1), labels.flatten(1), None if known is None else known.flatten(1)
    marked = labels.amax(1) > 0.5
    total = logits.new_zeros(())
    if loss.dice:
        p = torch.sigmoid(logits) if known is None else torch.sigmoid(logits) * known
        overlap = (p * labels).sum(1)
        area = (p * p + labels * labels if loss.squared else p + labels).sum(1)
        if loss.per_picture:
            misses = 1 - (2 * overlap + _SMOOTHING) / (area + _SMOOTHING)
            total = loss.dice * (misses * marked).sum() / marked.sum().clamp(min=1)
        else:
            total = loss.dice * (1 - (2 * overlap.sum() + _SMOOTHING) / (area.sum() + _SMOOTHING))
    if loss.cross_entropy and known is None:
        total = total + loss.cross_entropy * F.binary_cross_entropy_with_logits(logits, labels, weights)
    elif loss.cross_entropy and known is not None:
        errors = known * F.softplus(logits) - labels * logits
        errors = errors if weights is None else errors * weights
        total = total + loss.cross_entropy * errors.sum() / known.sum().clamp(min=1)
    if loss.false_alarm:
        # The logit of `Result.confidence`, trained to say whether the picture holds anything.
        surest = logits.topk(max(1, round(SUREST_SHARE * logits.shape[1])), sorted=False).values.mean(1)
        answer = marked.float() if known is None else torch.where(marked, 1.0, -(known.amin(1) < 0.5).float())
        total = total + loss.false_alarm * yes_or_no_loss(surest, answer)
    return total


def point_loss(logits: Tensor, points: Tensor) -> Tensor:
    """For one point. `logits` is batch × height × width, and `points` batch × 3, as in `Batch`.

    The map's softmax learns a Gaussian around the point, and its peak learns whether the point is in view.
    """
    height, width = logits.shape[1:]
    across, down = (
        F.log_softmax(
            -0.5 * ((torch.arange(size, device=logits.device) - at[:, None]) / (_POINT_SPREAD * size)) ** 2, 1
        )
        for at, size in ((points[:, 0], width), (points[:, 1], height))
    )
    expected = torch.einsum("by,byx,bx->b", down.exp(), logits, across.exp())
    entropy = -(across.exp() * across).sum(1) - (down.exp() * down).sum(1)
    divergence, in_view = logits.flatten(1).logsumexp(1) - expected - entropy, points[:, 2] > 0
    place = (divergence * in_view).sum() / in_view.sum().clamp(min=1)
    return place + yes_or_no_loss(logits.flatten(1).max(1).values, points[:, 2])


def yes_or_no_loss(logits: Tensor, answers: Tensor) -> Tensor:
    """Mean cross-entropy over the pictures whose answer is 1 or 0. A negative answer is not known."""
    known = answers >= 0
    errors = F.binary_cross_entropy_with_logits(logits, answers.clamp(min=0), reduction="none")
    return (errors * known).sum() / known.sum().clamp(min=1)


def _thin_parts(labels: Tensor) -> Tensor:
    """What an opening takes away from the labels: the parts under 3 working pixels wide."""
    return labels - _dilated(1 - _dilated(1 - labels))


def _dilated(x: Tensor) -> Tensor:
    """The maximum over each pixel's 3 × 3 neighbourhood. On a CPU, `max_pool2d` takes ten times as long."""
    x = F.pad(x, (1, 1, 1, 1))
    x = x[..., :-2].maximum(x[..., 1:-1]).maximum(x[..., 2:])
    return x[..., :-2, :].maximum(x[..., 1:-1, :]).maximum(x[..., 2:, :])
