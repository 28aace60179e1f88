"""From the DATA that a user names to a list of samples."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lumenseg.datasets.clips import find_clips
from lumenseg.datasets.folders import Folder
from lumenseg.datasets.manifest import MANIFEST_NAME, check_listed, join_rows, listed_above, read_manifest
from lumenseg.datasets.names import fold, simplify, stem
from lumenseg.datasets.official import READERS
from lumenseg.datasets.plain import read_plain
from lumenseg.datasets.sample import Sample, by_dataset
from lumenseg.errors import UsageError
from lumenseg.media.pictures.classes import Classes
from lumenseg.store.outputs import Outputs


class NoSamples(UsageError):
    """The folder holds no labelled pictures at all."""


def find_samples(
    data: Path,
    *,
    group_pattern: str | None = None,
    only: Sequence[str] = (),
    classes: Classes | None = None,
    outputs: Outputs | None = None,
) -> list[Sample]:
    """Every labelled picture of a manifest or a folder, with absolute paths.

    A `splits.csv` in or above a folder that lists its pictures comes before the folder's own layout. `only` keeps the
    data sets so named. `group_pattern` is a regular expression whose first group (or whole match) in a picture's name
    is its group; if it holds a `/`, it is looked for in the path below `data`.

    `classes` divides each mask by its values. Manifests also give the labels that they have for a model's `outputs`.
    """
    data = Path(os.path.abspath(data))  # noqa: PTH100 (resolving would lose the names that links give)
    if not data.exists():
        raise UsageError(f"{data} does not exist")
    outputs = outputs or (Outputs(classes.names) if classes else None)
    listed = listed_above(data, outputs) if data.is_dir() else read_manifest(data, outputs)
    if not listed and (listed := listed_above(data.resolve(), outputs)):
        data = data.resolve()
    samples = check_listed(join_rows(_only(listed, only))) if listed else _only(_read_tree(data, outputs), only)
    samples = [replace(sample, classes=classes) if classes and sample.mask_known else sample for sample in samples]
    return _regroup(samples, group_pattern, data if data.is_dir() else data.parent) if group_pattern else samples


def holds_only_clips(data: Path) -> bool:
    """Whether `data` is a labelled clip, or a folder with such clips and no labelled pictures."""
    if not (clips := find_clips(data)) or data.is_file():
        return bool(clips)
    try:
        return not find_samples(data)
    except NoSamples:
        return True


def _read_tree(root: Path, outputs: Outputs | None) -> list[Sample]:
    samples: list[Sample] = []
    unused: list[Path] = []

    def visit(folder: Folder) -> None:
        if (folder.path / MANIFEST_NAME) in folder.files and (listed := listed_above(folder.path, outputs)):
            samples.extend(check_listed(join_rows(listed)))
        elif found := next(filter(None, (read(folder) for read in READERS)), None) or read_plain(folder, root):
            samples.extend(found)
            used = {path for sample in found for path in (sample.image, sample.mask, sample.fov)}
            unused.extend(inner.path for inner in folder.folders if _is_unused(inner, used))
        else:
            unused.extend([folder.path] if folder.pictures() else [])
            for inner in folder.folders:
                if inner.is_output:  # It may be someone's data with a file of the same name, so it is named.
                    unused.append(inner.path)
                else:
                    visit(inner)

    visit(Folder(root))
    if not samples:
        bare = [path for path in unused if not Folder(path).is_output]
        found = f"pictures but no masks in {bare[0]}" if bare else f"no pictures in {root}"
        raise NoSamples(f"found {found}. DATA is a public data set, a folder with images/ and masks/, or a CSV file.")
    if not unused:
        return samples
    names = [path.relative_to(root).as_posix() for path in unused]
    note = f"folders not used: {', '.join(names[:6])}{' and others' if names[6:] else ''}"
    return [replace(sample, notes=(*sample.notes, note)) for sample in samples]


def _is_unused(folder: Folder, used: set[Path | None]) -> bool:
    pictures = [] if folder.is_output else folder.all_pictures()
    return bool(pictures) and used.isdisjoint(pictures)


def _only(samples: list[Sample], names: Sequence[str]) -> list[Sample]:
    present = {simplify(name): name for name in by_dataset(samples)}
    for name in names:
        if simplify(name) not in present:
            raise UsageError(f"there is no data set named {name}; the data holds: {', '.join(present.values())}")
    wanted = set(map(simplify, names))
    return [sample for sample in samples if not wanted or simplify(sample.dataset) in wanted]


def _regroup(samples: list[Sample], pattern: str, root: Path) -> list[Sample]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise UsageError(f"the group pattern {pattern} is no regular expression: {error}") from error
    regrouped = []
    for sample in samples:
        name = Path(os.path.relpath(sample.image, root)).as_posix() if "/" in pattern else stem(sample.image)
        match = expression.search(name)
        if not match or not (group := match[min(1, expression.groups)]):
            raise UsageError(f"the group pattern {pattern} finds nothing in '{name}' ({sample.image})")
        regrouped.append(replace(sample, group=fold(group), notes=(*sample.notes, f"regrouped by {pattern}")))
    return regrouped
