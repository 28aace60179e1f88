"""Decide what is left to do: everything but the inputs whose outputs are whole and were made as they would be now."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from lumenseg.batch.folder import OutputFolder
from lumenseg.batch.following import follow_inputs
from lumenseg.batch.identity import FileState, Matches, digest_or_none, match_inputs
from lumenseg.batch.inputs import Found, Input, printable
from lumenseg.batch.naming import name_records
from lumenseg.batch.options import Options
from lumenseg.batch.places import place_of
from lumenseg.batch.record import Record
from lumenseg.batch.work import Job
from lumenseg.errors import UsageError


@dataclass(frozen=True, slots=True)
class Step:
    """A job, its input's record as it stands, its coming `Record.settings`, and its file's state beforehand."""

    job: Job
    record: Record
    settings: dict[str, Any]
    state: FileState


@dataclass
class Plan:
    """
    Attributes:
        names: each input file's name in the table.
        stale: the rows of inputs that are not named now, whose masks were edited after being measured.
        missing: the rows whose inputs are gone.
    """

    steps: list[Step] = field(default_factory=list)
    up_to_date: int = 0
    names: dict[Path, str] = field(default_factory=dict)
    stale: set[str] = field(default_factory=set)
    missing: list[str] = field(default_factory=list)


def make_plan(
    found: Found, options: Options, table_settings: dict[str, str], extras: Sequence[str], folder: OutputFolder
) -> Plan:
    """Move the outputs of inputs that have moved, and list the jobs.

    Raises UsageError, before any change, rather than let rows with different `table_settings` meet in one table.
    """
    root = folder.root.resolve()
    found = replace(found, inputs=[item for item in found.inputs if not _is_our_output(item, root, folder)])
    matches = match_inputs(found, folder)
    _refuse_to_mix(matches, table_settings, folder)
    records, unnamed = name_records(found, matches, folder.root)

    changes, output_place = [*unnamed], place_of(root)
    for item, record in zip(found.inputs, records, strict=True):
        record.metadata, record.output_place = options.cells(item), output_place
        if item.place in matches.same:
            record.size, record.stamp = matches.states[item.place]
        if old := matches.record_of(item):
            changes.append((old, record))
    follow_inputs(changes, matches.dropped, folder)

    staying = {record.id: record for record in matches.others} | {new.id: new for _, new in unnamed}
    plan = Plan(stale={record.name for record in staying.values() if is_stale(record, folder)})
    plan.missing = sorted(new.name for _, new in unnamed if new.status)
    digest = lru_cache(maxsize=8)(digest_or_none)  # one field-of-view mask may serve all
    for item, record in zip(found.inputs, records, strict=True):
        settings, partners = options.settings(item), options.partners(item)
        decided_by = {name: value for name, value in vars(settings).items() if value is not None}
        decided_by |= {f"{kind} mask": digest(path) for kind, path in partners.items()}
        plan.names[Path(item.source)] = record.name
        if (
            item.place in matches.same
            and (record.table_settings, record.settings) == (table_settings, decided_by)
            and _has_extras(record, extras)
            and _is_whole(record, folder)
        ):
            plan.up_to_date += 1
            continue
        corrections = {name: root / record.path(name) for name in folder.corrections(record)}
        job = Job(item.source, record.stem, item.video, settings, partners, corrections, record.digest)
        plan.steps.append(Step(job, record, decided_by, matches.states[item.place]))
    return plan


def is_stale(record: Record, folder: OutputFolder) -> bool:
    """Whether a mask was corrected, or a correction deleted, after the row was made."""
    for name, measured in record.measured.items() if record.status else ():
        digest = folder.digest(record.path(name))
        if digest != measured and (digest or measured not in folder.ledger.written(record.path(name))):
            return True
    return False


def _is_our_output(item: Input, root: Path, folder: OutputFolder) -> bool:
    """A shell pattern such as **/*.jpg names the overlays of the last run too."""
    if isinstance(item.source, str):
        return False
    path = item.source.parent.resolve() / item.source.name
    return path.is_relative_to(root) and bool(folder.ledger.written(printable(path.relative_to(root).as_posix())))


def _refuse_to_mix(matches: Matches, wanted: dict[str, str], folder: OutputFolder) -> None:
    """Rows from earlier commands stay, so they must have been made as the new ones will be."""
    staying = [*matches.others, *matches.replaced]
    for record in (*matches.same.values(), *matches.changed.values(), *staying):
        if _has_results(record) and (command := record.table_settings["command"]) != wanted["command"]:
            raise UsageError(f"{folder.root} holds results of `lumenseg {command}`: choose another folder")
    if misfits := [record for record in staying if _has_results(record) and record.table_settings != wanted]:
        first, had = misfits[0].name, misfits[0].table_settings
        differences = " and ".join(
            f"{name} ({had[name]}, not {wanted[name]})" if name == "precision" else name
            for name in wanted | had
            if wanted.get(name) != had.get(name)
        )
        raise UsageError(
            f"{folder.root} holds results made with another {differences} for inputs that this command does not name "
            f"({len(misfits)}, such as {first}): name them too, to redo them, or choose another folder"
        )


def _has_results(record: Record) -> bool:
    return record.status != "error" or bool(record.files)


def _has_extras(record: Record, extras: Sequence[str]) -> bool:
    """An output that is no longer asked for may stay, but a DICOM object names its patient only if that is asked."""
    if "dicom_seg" in extras and ("keep_patient" in extras) != ("keep_patient" in record.extras):
        return record.has_video
    return record.has_video or set(extras) <= set(record.extras)


def _is_whole(record: Record, folder: OutputFolder) -> bool:
    """Whether all outputs are there, and the row describes the masks as they are."""
    return (
        record.status in ("ok", "flagged")
        and all(folder.has(record.path(name)) for name in record.files)
        and all(folder.digest(record.path(name)) == digest for name, digest in record.measured.items())
    )
