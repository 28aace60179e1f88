"""What a network learns from: the labels and, if the recipe has one, a larger network."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lumenseg.errors import UsageError
from lumenseg.networks.layers.conv import resize_like
from lumenseg.networks.lightcf_net import LightCFNet
from lumenseg.training.losses import segmentation_loss
from lumenseg.training.recipe import Recipe

_TEMPERATURE = 2.0
_ADAPTER_WIDTH = 512


class Lesson(nn.Module):
    """Pictures and labels → the loss of `network`.

    Its parameters are all that trains: the network's, and those of an adapter from its features to the teacher's.
    """

    def __init__(self, network: nn.Module, recipe: Recipe, teacher: nn.Module | None = None) -> None:
        super().__init__()
        self.network, self.loss, self.settings, self.adapter = network, recipe.loss, recipe.teacher, nn.Sequential()
        self._teachers = [teacher] if teacher else []  # in a list, so that it is no submodule
        if recipe.teacher and recipe.teacher.features:
            if not (isinstance(network, LightCFNet) and isinstance(teacher, LightCFNet)):
                raise UsageError("teacher.features needs lightcf-net as the network and as the teacher's")
            own, theirs = (sum(net.encoder.widths[-2:]) for net in (network, teacher))
            self.adapter.extend([nn.Conv2d(own, _ADAPTER_WIDTH, 1), nn.GELU(), nn.Conv2d(_ADAPTER_WIDTH, theirs, 1)])

    def forward(self, pictures: Tensor, labels: Tensor) -> Tensor:
        logits, features = self._answer(self.network, pictures)
        with torch.autocast(pictures.device.type, enabled=False):
            loss = segmentation_loss(logits, labels, self.loss)
            if not self.settings:
                return loss
            with torch.no_grad():
                teacher = self._teachers[0]
                taught, targets = self._answer(teacher, pictures.to(next(teacher.parameters()).dtype))
            # Where the label says that there is nothing at all, it overrules the teacher.
            soft = torch.sigmoid(taught / _TEMPERATURE) * (labels.amax((2, 3), keepdim=True) > 0)
            imitation = F.binary_cross_entropy_with_logits(logits / _TEMPERATURE, soft) * _TEMPERATURE**2
            loss = loss + self.settings.logits * imitation
        if features is None or targets is None:
            return loss
        guesses, targets = self.adapter(features), resize_like(targets, features).float()
        # Standardised, or the few channels that are large everywhere would be all there is to match.
        targets = F.batch_norm(targets, None, None, training=True)
        return loss + self.settings.features * (1 - F.cosine_similarity(guesses.float(), targets)).mean()

    def _answer(self, network: nn.Module, pictures: Tensor) -> tuple[Tensor, Tensor | None]:
        """Float32 logits and, if they are to be matched, the encoder's two coarsest features as one map."""
        if not (self.adapter and isinstance(network, LightCFNet)):
            return network(pictures).float(), None
        *_, middle, coarse = features = network.encoder(pictures)
        return network.decode(features, pictures).float(), torch.cat([middle, resize_like(coarse, middle)], 1)
