import itertools
import sys

import cv2
import pytest
import torch
from accelerate import Accelerator

from lumenseg.datasets.discover import find_samples
from lumenseg.training.batches import Batches
from lumenseg.training.checkpoint import History
from lumenseg.training.feed import Feed
from lumenseg.training.pictures import CroppedPictures
from lumenseg.training.recipe import load_recipe
from lumenseg.vessels.task import VESSELS


@pytest.mark.forks
@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
def test_workers_that_draw_ahead_give_the_views_of_each_step(drawn_data, tmp_path, request):
    stages = [{"until": 0.5, "batch": 2, "crop": 32}, {"batch": 5}]
    recipe = load_recipe(drawn_data / "recipe.toml").changed({"steps": 20, "all_pictures": True, "stages": stages})
    pictures = CroppedPictures(find_samples(drawn_data), VESSELS, recipe.model_outputs, ["vessel"], 80, tmp_path)
    batches = Batches(pictures, recipe, held_out=4)
    feed, threads = Feed(batches, Accelerator(cpu=True)), cv2.getNumThreads()
    request.addfinalizer(lambda: cv2.setNumThreads(threads))
    feed.workers = 2
    ahead = list(itertools.islice(feed.following(History({}, step=7, progress=0.35)), 13))
    assert [len(batch.rgb) for _, batch in ahead] == [2] * 3 + [5] * 10
    for step, (seed, batch) in enumerate(ahead, 7):
        assert seed == feed[step, step / 20][0]
        assert all(map(torch.equal, batch, feed[step, step / 20][1], strict=True))
