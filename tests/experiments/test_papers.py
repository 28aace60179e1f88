import json
import shutil
from pathlib import Path

import pytest

from experiments import results
from experiments.page import write_page
from experiments.paper import BASELINES, Run, load_papers
from experiments.verdicts import Measured
from lumenseg.training.recipe import load_recipe

PAPERS = load_papers()
LFRA = PAPERS[0]
PLAIN = LFRA.rows["Multiscale with skips (MLU)"]


def history(*scores):
    return [{"step": 100 * index, "score": score} for index, score in enumerate([0.2, *scores])]


@pytest.fixture
def finish(tmp_path, monkeypatch):
    """Finish a run of LFRA-Net with this Dice, and collect it into results that hold no other run."""
    for folder in ("costs", "shipped"):
        shutil.copytree(results.RESULTS / folder, tmp_path / "results" / folder)
    monkeypatch.setattr(results, "RESULTS", tmp_path / "results")

    def finish(row, seed, dice, validation=(0.8, 0.8), dataset=LFRA.dataset, **changes):
        run = Run(LFRA.shipped, row, dataset, seed)
        scores = {
            "recipe": run.recipe.changed(changes).model_dump(mode="json"),
            "validation": history(*validation),
            "datasets": {run.dataset: {"mean": {"dice": {"value": dice, "low": dice - 0.01, "high": dice + 0.01}}}},
        }
        (tmp_path / run.path).mkdir(parents=True)
        (tmp_path / run.path / results.SCORES).write_text(json.dumps(scores))
        return "".join(results.collect([run], tmp_path))

    return finish


def test_the_page_is_that_of_the_committed_results(tmp_path):
    write_page(PAPERS, tmp_path / "papers.md")
    committed = Path(__file__).parents[2] / "docs" / "papers.md"
    assert (tmp_path / "papers.md").read_bytes() == committed.read_bytes(), "run: python -m experiments"


def test_an_ablation_varies_only_network_and_seed_and_a_baseline_on_drive_also_its_steps():
    for paper, count in zip(PAPERS, (18, 14), strict=True):
        runs = paper.runs(paper.shipped)
        assert len({run.path for run in runs}) == count
        assert len({run.recipe.model_dump_json(exclude={"network", "seed", "steps"}) for run in runs}) == 1
        shortened = {run.row.name for run in runs if run.recipe.steps != load_recipe(paper.shipped).steps}
        assert shortened == (set(BASELINES) if paper is LFRA else set())
    assert all(run.recipe.network["contrast"] for run in LFRA.runs(LFRA.shipped) if run.row.name not in BASELINES)


@pytest.mark.parametrize(("scores", "level"), [((0.7, 0.8, 0.802), True), ((0.7, 0.8, 0.81), False)])
def test_a_run_has_levelled_off_if_its_end_gained_little(scores, level):
    assert results.has_levelled_off(history(*scores)) is level


@pytest.mark.parametrize(("dice", "verdict"), [(0.83, "**yes**"), (0.815, "**within noise**"), (0.79, "**no,")])
def test_a_gain_is_judged_against_the_range_over_three_seeds(dice, verdict, finish):
    def gain():
        return Measured(LFRA, LFRA.shipped).gain(PLAIN, LFRA.full)

    finish(PLAIN, 0, 0.805)
    assert gain() == "not yet run"
    finish(LFRA.full, 0, dice)
    finish(PLAIN, 1, 0.81)
    assert "no verdict" in gain()
    finish(PLAIN, 2, 0.815)
    assert gain().startswith(verdict)


@pytest.mark.parametrize(("dice", "verdict"), [(0.83, "**yes**"), (0.815, "no verdict"), (0.79, "no verdict")])
def test_a_run_that_has_not_levelled_off_gets_a_verdict_only_by_winning(dice, verdict, finish):
    for seed, plain in enumerate((0.805, 0.81, 0.815)):
        finish(PLAIN, seed, plain)
    finish(LFRA.full, 0, dice, validation=(0.7, 0.8))
    gain = Measured(LFRA, LFRA.shipped).gain(PLAIN, LFRA.full)
    assert gain.startswith(verdict) and "†" in gain


@pytest.mark.parametrize(("dice", "verdict"), [(0.79, "**at most** +2.00"), (0.83, "**no, it is worse**")])
def test_a_lead_over_a_shortened_baseline_is_only_a_bound(dice, verdict, finish):
    for seed, full in enumerate((0.805, 0.81, 0.815)):
        finish(LFRA.full, seed, full)
    finish(LFRA.rows["U-Net"], 0, dice)
    assert Measured(LFRA, LFRA.shipped).gain(LFRA.rows["U-Net"], LFRA.full).startswith(verdict)


def test_a_run_with_other_settings_is_left_out(finish):
    assert "another network" in finish(LFRA.full, 0, 0.8, network={"contrast": False})
    assert not Measured(LFRA, LFRA.shipped).made


def test_a_run_that_learned_nothing_is_named_but_not_scored(finish, tmp_path):
    finish(PLAIN, 0, 0.226, validation=(0.2, 0.2))
    finish(LFRA.full, 0, 0.777, validation=(0.6, 0.7))
    write_page([LFRA], tmp_path / "papers.md")
    page = (tmp_path / "papers.md").read_text(encoding="utf-8")
    assert f"**Learned nothing** with the recipe `lfra-net`: {PLAIN.name} (seed 0)." in page and "22.6" not in page
    assert "| LFRA-Net, seed 0 † | `lfra-net` | 77.7 [76.7, 78.7] | 84.28 |" in page


def test_each_data_set_is_judged_against_its_own_published_score(finish, tmp_path):
    finish(LFRA.full, 0, 0.86, dataset="STARE")
    finish(LFRA.full, 0, 0.86, dataset="CHASE_DB1")
    write_page([LFRA], tmp_path / "papers.md")
    page = (tmp_path / "papers.md").read_text(encoding="utf-8")
    assert "| Reaches its score on STARE? | `lfra-net` | **no**: 86.0 [85.0, 87.0] | 88.44 |" in page
    assert "| Reaches its score on CHASE_DB1? | `lfra-net` | **yes**: 86.0 [85.0, 87.0] | 85.50 |" in page


def test_a_shortened_baseline_says_so_and_keeps_the_published_recipe_whole(finish, tmp_path):
    unet = LFRA.rows["U-Net"]
    short, whole = (Run(name, unet, LFRA.dataset).recipe.steps for name in (LFRA.shipped, LFRA.published_recipe))
    assert short == unet.steps[LFRA.shipped] and whole == load_recipe(LFRA.published_recipe).steps
    finish(unet, 0, 0.8)
    write_page([LFRA], tmp_path / "papers.md")
    page = (tmp_path / "papers.md").read_text(encoding="utf-8")
    assert f"| Beats U-Net? | `lfra-net`; U-Net, {short:,} steps |" in page and f"| U-Net, {short:,} steps |" in page
