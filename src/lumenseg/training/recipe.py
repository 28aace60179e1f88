"""A recipe: everything about a training run but its data, read from TOML."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from lumenseg.analysis.tasks import TASKS
from lumenseg.errors import UsageError
from lumenseg.media.files import digest_bytes
from lumenseg.media.text import read_text
from lumenseg.store.outputs import Outputs

RECIPES = Path(__file__).with_name("recipes")
_MAX_BYTES, _MAX_ANCESTORS = 100_000, 8
_HELD_OUT_UNTIL = 0.85
_GENTLE_ZOOM = 1.12
_SPOILING = ("degrade", "smear", "lighting", "debris", "paste")

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Side = Annotated[int, Field(ge=32, le=4096)]
Batch = Annotated[int, Field(ge=1, le=1024)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NamedOutputs(_Section):
    """As `Outputs`. Without `classes` there is one: the task's main class."""

    classes: tuple[str, ...] = ()
    within: dict[str, str] = {}
    points: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()


class Optimiser(_Section):
    name: Literal["adam", "adamw", "muon"] = "adamw"
    learning_rate: PositiveFloat = 0.002
    weight_decay: Weight = 0
    schedule: Literal["constant", "poly"] = "poly"
    warmup: Share = 0
    encoder_rate: Share = 1
    frozen: tuple[str, ...] = ()
    averaging: Share = 0


class Loss(_Section):
    dice: Weight = 1
    squared: bool = False
    per_picture: bool = False
    cross_entropy: Weight = 0
    thin: Weight = 0
    false_alarm: Weight = 0
    weights: dict[str, Weight] = {}


class Augment(_Section):
    flip: bool = False
    rotation: Annotated[float, Field(ge=0, le=180)] = 0
    zoom: tuple[PositiveFloat, PositiveFloat] = (1, 1)
    stretch: Share = 0
    outline: bool = False
    contrast: Share = 0
    colour: Share = 0
    grey: Share = 0
    degrade: Share = 0
    smear: Share = 0
    lighting: Share = 0
    lesions: Share = 0
    reflex: Share = 0
    debris: Share = 0
    panels: Share = 0
    paste: Share = 0

    def keeping_attributes(self) -> Self:
        """For a picture with attributes: without the changes that could make one untrue, as blur does `gradable`."""
        zoom = tuple(min(max(end, 1 / _GENTLE_ZOOM), _GENTLE_ZOOM) for end in self.zoom)
        halved = {"contrast": self.contrast / 2, "colour": self.colour / 2}
        return self.model_copy(update={"zoom": zoom, **halved, **dict.fromkeys(_SPOILING, 0)})


class Sampling(_Section):
    balance: Share = 0
    empty: Share = 0
    beside: Share = 0


class Stage(_Section):
    until: Share = 1
    batch: Batch = 8
    crop: Side | None = None
    side: Side | None = None


class Teacher(_Section):
    network: dict[str, Any]
    pretrained_encoder: bool = False
    steps: PositiveInt
    optimiser: Optimiser = Optimiser()
    batch: Batch = 32
    logits: Weight = 1
    features: Weight = 0


_TABLES: dict[str, type[_Section]] = {
    "outputs": NamedOutputs,
    "optimiser": Optimiser,
    "loss": Loss,
    "augment": Augment,
    "sampling": Sampling,
    "stages": Stage,
    "teacher": Teacher,
}


class Recipe(_Section):
    """docs/training.md describes every key."""

    task: str
    outputs: NamedOutputs = NamedOutputs()
    size: Side
    network: dict[str, Any]
    pretrained_encoder: bool = False
    steps: PositiveInt
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    validation_share: Annotated[float, Field(gt=0, lt=1)] = 0.1
    empty_validation_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    validate_on_unseen: bool = False
    validations: PositiveInt = 10
    all_pictures: bool = False
    threshold: Annotated[float, Field(gt=0, lt=1)] | Literal["validation"] = "validation"
    alarm_cost: Weight = 0
    optimiser: Optimiser = Optimiser()
    loss: Loss = Loss()
    augment: Augment = Augment()
    sampling: Sampling = Sampling()
    stages: Annotated[tuple[Stage, ...], Field(min_length=1)] = (Stage(),)
    teacher: Annotated[Teacher | None, BeforeValidator(lambda table: None if table is False else table)] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.task not in TASKS:
            raise ValueError(f"task is {self.task!r}; it can be {', '.join(TASKS)}")
        channels = self.model_outputs.channels
        if stray := self.loss.weights.keys() - set(channels):
            raise ValueError(f"loss.weights names {min(stray)}, but the outputs are {', '.join(channels)}")
        if not self.trained_classes:
            raise ValueError("loss.weights must leave at least one class above 0")
        ends = [stage.until for stage in self.stages]
        if ends != sorted(set(ends)) or ends[-1] != 1:
            raise ValueError("each stage's `until` must be greater than the one before, and the last must be 1")
        if not self.loss.dice and not self.loss.cross_entropy:
            raise ValueError("loss.dice or loss.cross_entropy must be above 0")
        if self.teacher and not self.teacher.logits and not self.teacher.features:
            raise ValueError("teacher.logits or teacher.features must be above 0; `teacher = false` leaves it out")
        if self.augment.zoom[0] > self.augment.zoom[1]:
            raise ValueError("augment.zoom is [least, most], in that order")
        return self

    @property
    def model_outputs(self) -> Outputs:
        named = self.outputs
        return Outputs(named.classes or (TASKS[self.task].main_class,), named.within, named.points, named.attributes)

    @property
    def trained_classes(self) -> tuple[str, ...]:
        """A class whose weight in the loss is 0 is neither trained nor validated."""
        return tuple(name for name in self.model_outputs.classes if self.loss.weights.get(name, 1))

    @property
    def network_settings(self) -> dict[str, Any]:
        """`network`, with a channel for each output."""
        settings, count = {k: v for k, v in self.network.items() if k != "classes"}, len(self.model_outputs.channels)
        return settings | ({"classes": count} if count > 1 else {})

    @property
    def has_branch(self) -> bool:
        """Whether the network is a `base` that finds the main class, and a `branch` for the other classes."""
        return "base" in self.network

    @property
    def held_until(self) -> float:
        """The share of the run in which the validation pictures do not train."""
        return _HELD_OUT_UNTIL if self.all_pictures else 1

    def for_teacher(self) -> Recipe:
        """The teacher learns from the same views, but never from the validation pictures."""
        assert self.teacher
        own = {key: value for key, value in self.teacher if key in Recipe.model_fields}
        stages = tuple(stage.model_copy(update={"batch": self.teacher.batch}) for stage in self.stages)
        return self.model_copy(update=own | {"stages": stages, "teacher": None, "all_pictures": False})

    def stage_at(self, progress: float) -> Stage:
        return next((stage for stage in self.stages if progress < stage.until), self.stages[-1])

    def changed(self, changes: dict[str, Any]) -> Recipe:
        """A copy with `changes`, which are nested as in a recipe file."""
        return parse_recipe(_merge(self.model_dump(), changes), "the recipe")


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def shipped_digest() -> str:
    """Changes whenever a shipped recipe does, and with it whatever extends one."""
    return digest_bytes(repr([_read(name, Path(), _MAX_ANCESTORS) for name in recipe_names()]).encode())


def load_recipe(name_or_path: str | Path) -> Recipe:
    """A shipped recipe by name, or a TOML file. `extends` names the recipe that gives the keys it leaves out."""
    return parse_recipe(_read(str(name_or_path), Path(), _MAX_ANCESTORS), str(name_or_path))


def parse_recipe(table: dict[str, Any], source: str) -> Recipe:
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        # A faulty stage also counts as no stage at all.
        found = [fault for fault in error.errors() if not (fault["type"] == "too_short" and fault["input"])]
        raise UsageError(f"{source}: {'; '.join(dict.fromkeys(map(_explain, found)))}") from error


def _explain(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in the words of a TOML file."""
    place, key = fault["loc"], ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        table = next((part for part in place[-2::-1] if part in _TABLES), None)
        keys = [*_TABLES[table].model_fields] if table else ["extends", *Recipe.model_fields]
        return f"{key} is no key; there are {', '.join(keys)}"
    if place[:1] == ("threshold",):
        return 'threshold must be a number between 0 and 1, or "validation"'
    if fault["type"] == "missing" and not place[1:]:
        return 'task, size, network and steps are needed, or a first line such as extends = "vessels"'
    if fault["type"] == "tuple_type":
        forms = {"stages": "[[stages]]", "zoom": "[least, most]", "frozen": '["name", ...]'}
        return f"{key} must be written as {forms.get(place[-1], forms['frozen'])}"
    return f"{key}: {fault['msg']}" if key else str(fault["ctx"]["error"])


def _read(name: str, beside: Path, ancestors: int) -> dict[str, Any]:
    path = RECIPES / f"{name}.toml" if name in recipe_names() else beside / name
    if not path.is_file():
        role = " to extend" if ancestors < _MAX_ANCESTORS else ""
        raise UsageError(f"no recipe {path}{role}: give a TOML file, or one of {', '.join(recipe_names())}")
    if ancestors < 0:
        raise UsageError(f"{path}: `extends` goes in a circle, or more than {_MAX_ANCESTORS} recipes deep")
    if path.stat().st_size > _MAX_BYTES:
        raise UsageError(f"{path}: a recipe may have at most {_MAX_BYTES:,} bytes")
    try:
        table = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML: {error}") from error
    parent = table.pop("extends", None)
    return _merge(_read(str(parent), path.parent, ancestors - 1), table) if parent else table


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        # One architecture's settings mean nothing to another, nor do one model's outputs.
        whole = key in ("outputs", "weights") or (isinstance(value, dict) and "architecture" in value)
        if isinstance(value, dict) and isinstance(old, dict) and not whole:
            value = _merge(old, value)
        merged[key] = value
    return merged
