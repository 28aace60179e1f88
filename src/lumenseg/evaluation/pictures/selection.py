"""Which pictures are scored, and what a reader of the score must know about that choice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lumenseg.analysis.labelled import task_named
from lumenseg.datasets.names import counted, simplify
from lumenseg.datasets.sample import Sample, by_dataset
from lumenseg.datasets.splits import check_samples, select_split, straddling_groups
from lumenseg.errors import UsageError
from lumenseg.store.model import StoredModel


@dataclass(frozen=True)
class Selection:
    """The samples to score. By data set: how many were `left_out` as trained on, and `notes` to show by its score."""

    samples: list[Sample]
    left_out: Counter[str]
    notes: dict[str, list[str]]


def select(
    samples: Sequence[Sample],
    split: str | None = None,
    models: Sequence[StoredModel] = (),
    hashes: Mapping[Sample, str] | None = None,
) -> Selection:
    """One split of `samples`, less the pictures that any of `models` was trained on.

    Reads and checks every sample, unless `hashes` brings the result of an earlier `check_samples`.
    """
    chosen = select_split(samples, split)
    hashes = hashes or check_samples(samples)
    seen = {sample for sample in samples if any(hashes[sample] in model.trained_on for model in models)}
    scored = [sample for sample in chosen if sample not in seen]
    if not scored:
        raise UsageError(
            f"nothing is left to score: the model was trained on all {counted(len(chosen), 'picture')}. "
            "Score other pictures, such as those in a test/ folder, which never train"
        )
    left_out = Counter(sample.dataset for sample in chosen if sample in seen)

    notes: dict[str, list[str]] = {}
    scored_sets = by_dataset(scored)
    for dataset, members in by_dataset(samples).items():
        groups = {sample.group for sample in scored_sets.get(dataset, ())}
        own = notes[dataset] = []
        if left_out[dataset]:
            own.append(f"left out {counted(left_out[dataset], 'picture')} that the model was trained on")
        elif not groups:
            own.append("not scored: it has no pictures in the chosen split")
        straddling = groups & straddling_groups(members)
        if straddling:
            own.append(f"{len(straddling)} of {counted(len(groups), 'group')} on both sides of the split: optimistic")
        if familiar := (groups - straddling) & {sample.group for sample in members if sample in seen}:
            own.append(f"the model was trained on other pictures of {counted(len(familiar), 'group')}: optimistic")
        unproven = any(sample.split != "test" for sample in scored_sets.get(dataset, ()))
        if unproven and seen.isdisjoint(members) and any(_learnt_from(model, dataset) for model in models):
            own.append(f"the model was trained on another copy of {dataset}, so probably on these pictures: no test")
    return Selection(scored, left_out, notes)


def _learnt_from(model: StoredModel, dataset: str) -> bool:
    """Whether a well-known data set is in the model's record. Hashes miss a copy that was resized or saved again."""
    return bool(task_named(dataset)) and simplify(dataset) in map(simplify, model.provenance.get("datasets", ()))
