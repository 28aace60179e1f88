"""A stored model: a folder with `model.json`, the weights, and the graphs to run. docs/models.md gives the format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from lumenseg.errors import UsageError
from lumenseg.media.files import atomic_write, digest_bytes
from lumenseg.store.outputs import Outputs

FORMAT = 3
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
INPUT, OUTPUT, FIRST_CLASS = "image", "logits", "first_class"
SHIPPED = ("vessels", "polyps", "lfra-net", "lightcf-net")
COMPANIONS = ("anatomy", "print")  # shipped too, and run beside one of those
SHIPPED_FOLDER = Path(__file__).with_name("shipped")


@dataclass(frozen=True)
class Scan:
    """One selective scan between two graphs: the names of its u, delta, a, b, c and d, and of its y."""

    inputs: list[str]
    output: str


@dataclass(frozen=True)
class Int8:
    """An int8 graph that can take the first graph's place, and what that changes on the validation pictures."""

    graph: str
    default: bool = False
    dice_change: float = 0
    area_change: float = 0
    alarm_change: float = 0


@dataclass(frozen=True, eq=False)
class StoredModel:
    """`digest` is the SHA-256 of `model.json`, which holds that of every other file."""

    name: str
    folder: Path
    digest: str
    task: str
    outputs: Outputs
    size: int
    threshold: float
    min_confidence: float
    network: dict[str, Any]
    graphs: list[str]
    scans: list[Scan]
    files: dict[str, str]
    provenance: dict[str, Any]
    int8: Int8 | None = None

    @cached_property
    def trained_on(self) -> frozenset[str]:
        """Pixel hashes of every picture that trained or validated this model or one it started from."""
        return frozenset(self.provenance["pictures"])

    def read(self, name: str) -> bytes:
        """One of the model's files, checked against its hash."""
        path = self.folder / Path(name).name
        if not path.is_file() or digest_bytes(data := path.read_bytes()) != self.files.get(name):
            raise UsageError(f"{path} is missing or damaged: copy the model's folder again, whole")
        return data


def open_model(model: str | PathLike[str]) -> StoredModel:
    """A shipped model by name, or the folder of a training run. A `Path` is never taken for a name."""
    folder = SHIPPED_FOLDER / model if model in (*SHIPPED, *COMPANIONS) else Path(model).expanduser().resolve()
    path = folder / MANIFEST
    if not path.is_file():
        if any(folder.glob("checkpoint.*")):
            raise UsageError(f"{model} has not finished training: run the same `lumenseg train` command again")
        raise UsageError(f"{model} is no model: give the folder of a training run, or one of {', '.join(SHIPPED)}")
    data = path.read_bytes()
    try:
        manifest = json.loads(data)
        if (version := manifest.pop("format")) > FORMAT:
            raise UsageError(f"{model} has format {version}, from a newer lumenseg: upgrade to open it")
        manifest["scans"] = [Scan(**scan) for scan in manifest["scans"]]
        if "int8" in manifest:
            manifest["int8"] = Int8(**manifest["int8"])
        # Format 1 has only the classes.
        named = {key: tuple(manifest.pop(key, ())) for key in ("classes", "points", "attributes")}
        manifest["outputs"] = Outputs(within=manifest.pop("within", {}), **named)
        return StoredModel(folder.name, folder, digest_bytes(data), **manifest)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is damaged: {error}") from error


def write_model(folder: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Write the manifest last, so that a folder that has one is whole."""
    for name, data in files.items():
        atomic_write(folder / name, data)
    hashes = {name: digest_bytes(data) for name, data in files.items()}
    atomic_write(folder / MANIFEST, json.dumps({**manifest, "format": FORMAT, "files": hashes}, indent=1) + "\n")
