"""Edit a picture's class masks in its output folder, and measure it again from its readings.

An edited mask is saved as any person's correction is, so a later run keeps it and measures it from the photograph.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from lumenseg.analysis.mask_edits import move_landmark, swap_kinds
from lumenseg.analysis.remeasure import remeasure
from lumenseg.analysis.render import render
from lumenseg.batch import layout
from lumenseg.batch.decisions import MOVE, SWAP_SEGMENT, SWAP_VESSEL, Decision
from lumenseg.batch.folder import OutputFolder
from lumenseg.batch.plan import is_stale
from lumenseg.batch.record import Record
from lumenseg.batch.request import installed_version
from lumenseg.batch.results import replace_outputs
from lumenseg.batch.work import outcome_of
from lumenseg.errors import InputError
from lumenseg.media.files import atomic_write, digest_bytes
from lumenseg.media.pictures.masks import encode_mask, read_mask
from lumenseg.media.reader import read_picture
from lumenseg.task.definition import Settings, Task

_UNMARKED = "picture.jpg"
_EARLIER_MASKS = f"{layout.STATE}/undo"  # each is named by its digest


def possible_edits(record: Record, task: Task) -> list[str]:
    def has(classes: tuple[str, ...]) -> bool:
        return layout.READINGS in record.files and all(f"{name}.png" in record.measured for name in classes)

    swaps = [SWAP_VESSEL, SWAP_SEGMENT] if len(task.kinds) == 2 and has(task.kinds) else []
    return swaps + ([MOVE] if task.landmarks and has(task.landmarks[:1]) else [])


def edit_masks(
    folder: OutputFolder, record: Record, task: Task, kind: str, point: tuple[int, int], radius: float | None
) -> None:
    """`kind` is one of `possible_edits`, and `point` the x and y that were clicked."""
    if kind not in possible_edits(record, task):
        raise InputError("this input has no masks that can be edited in that way")
    contents = _read_masks(folder, record)
    masks = _decoded(contents)
    if kind == MOVE:
        edited = move_landmark(task.landmarks[0], masks[task.landmarks[0]], point, radius)
    else:
        edited = swap_kinds(task, masks, point, one_segment=kind == SWAP_SEGMENT)
    changed = {f"{name}.png": encode_mask(mask) for name, mask in edited.items()}
    for name in changed:
        atomic_write(folder.root / _EARLIER_MASKS / record.measured[name], contents[name])
    decision = {
        "kind": kind,
        "before": {name: record.measured[name] for name in changed},
        "after": {name: digest_bytes(content) for name, content in changed.items()},
        "corrected": [name for name in folder.corrections(record) if name in changed],
        "table_settings": record.table_settings,
    }
    _save(folder, replace(record, decisions=[*record.decisions, decision]), task, contents, changed)


def undo_edit(folder: OutputFolder, record: Record, task: Task, decision: Decision) -> None:
    """Put back the masks from before `decision`, which `record` no longer lists."""
    earlier = {name: f"{_EARLIER_MASKS}/{digest}" for name, digest in decision["before"].items()}
    contents = _read_masks(folder, record)
    record = _save(folder, record, task, contents, {name: _read(folder, path) for name, path in earlier.items()})
    if decision["table_settings"] != record.table_settings:
        # What was put back is an earlier model's. The row counts as stale until a run has made it with this one.
        record.measured |= dict.fromkeys(earlier.keys() - set(folder.corrections(record)), "")
        folder.ledger.update(record)


def _read_masks(folder: OutputFolder, record: Record) -> dict[str, bytes]:
    if (release := record.table_settings["lumenseg version"]) != installed_version():
        raise InputError(
            f"lumenseg {release} measured it, and this release's numbers would not fit the other rows: "
            "run the command on all pictures again first, which keeps corrections and decisions"
        )
    if is_stale(record, folder):
        raise InputError("its masks have changed since they were measured: run the command on its picture again first")
    return {name: _read(folder, record.path(name)) for name in record.measured}


def _read(folder: OutputFolder, path: str) -> bytes:
    if not folder.has(path):
        raise InputError(f"{path} is missing: run the command on its picture again first")
    return (folder.root / path).read_bytes()


def _decoded(contents: Mapping[str, bytes]) -> dict[str, np.ndarray]:
    return {PurePosixPath(name).stem: read_mask(content) for name, content in contents.items()}


def _save(
    folder: OutputFolder, record: Record, task: Task, contents: Mapping[str, bytes], changed: Mapping[str, bytes]
) -> Record:
    """Measure the masks with the `changed` ones in the place of their `contents`, and only then write anything."""
    contents = {**contents, **changed}
    unchanged = {name: _read(folder, record.path(name)) for name in (_UNMARKED, layout.READINGS)}
    unmarked, masks = read_picture(unchanged[_UNMARKED]).rgb, _decoded(contents)
    digests = {name: digest_bytes(content) for name, content in contents.items()}
    corrected = {name: each for name, each in digests.items() if each not in folder.ledger.written(record.path(name))}
    settings = Settings(**record.settings)
    classes = frozenset(PurePosixPath(name).stem for name in corrected)
    analysis = remeasure(task, unchanged[layout.READINGS], masks, unmarked, settings, corrected=classes)
    # A DICOM Segmentation needs its photograph. The old one goes, and the next run that asks for one makes it.
    extras = [name for name in record.extras if name == "segments"]
    rendered = render(analysis, None, extras)
    rendered.files.update({f"{name}.png": encode_mask(mask) for name, mask in masks.items()} | unchanged)

    outcome = outcome_of(analysis, rendered, corrected)
    for name, content in changed.items():
        atomic_write(folder.root / record.path(name), content)
    record = replace(record, extras=extras)
    replace_outputs(record, outcome, folder)
    return record
