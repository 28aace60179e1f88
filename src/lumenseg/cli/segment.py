"""`lumenseg demo`, `vessels`, `polyps` and `measure`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Out = Annotated[Path, Option("--out", "-o", metavar="OUT", help="The folder for the results. A rerun adds to it.")]
Model = Annotated[str, Option("--model", metavar="MODEL", help="A shipped model, or the folder of a training run.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu, or cuda or mps with the train extra.")]
Precision = Annotated[
    str | None, Option(metavar="NAME", help="int8, bf16 or f32. By default, the fastest, or a resumed batch's own.")
]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="Use at most N cores. By default, all.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]
Spacing = Annotated[float | None, Option(metavar="UM", help="Micrometres a pixel, for all inputs.")]
SpacingTable = Annotated[
    Path | None, Option(metavar="FILE", help="Micrometres a pixel for each input: columns file and spacing_um.")
]
Segments = Annotated[bool, Option("--segments", help="Also write a table of vessel segments for each input.")]
DicomSeg = Annotated[bool, Option("--dicom-seg", help="Also write a DICOM Segmentation for each DICOM photograph.")]
KeepPatient = Annotated[
    bool, Option("--keep-patient", help="With --dicom-seg: copy the source's patient and study into each object.")
]
Metadata = Annotated[
    Path | None, Option(metavar="FILE", help="A CSV table with a column named file. Its columns join the results.")
]
MinConfidence = Annotated[
    float | None,
    Option(metavar="P", help="Mark only what reaches this confidence, 0 to 0.9996. By default, the model's."),
]
ClassMasks = Annotated[Path | None, Option(metavar="DIR", help="Masks of this class, paired with MASK... by name.")]


def demo(
    out: Out = Path("lumenseg-demo"),
    model: Model = "vessels",
    device: Device = "cpu",
    precision: Precision = None,
    threads: Threads = None,
) -> None:
    """Segment and measure the vessels of a built-in photograph."""
    from lumenseg.media.reader import demo_photograph

    _run("vessels", [str(demo_photograph())], out, model=model, device=device, precision=precision, threads=threads)


def vessels(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Photographs, DICOM files, or folders of them.")],
    out: Out,
    model: Model = "vessels",
    metadata: Metadata = None,
    spacing_um: Spacing = None,
    spacing_csv: SpacingTable = None,
    segments: Segments = False,
    dicom_seg: DicomSeg = False,
    keep_patient: KeepPatient = False,
    device: Device = "cpu",
    precision: Precision = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Segment and measure the vessels in fundus photographs."""
    _run(
        "vessels",
        inputs,
        out,
        model=model,
        metadata=metadata,
        spacing_um=spacing_um,
        spacing_csv=spacing_csv,
        segments=segments,
        dicom_seg=dicom_seg,
        keep_patient=keep_patient,
        device=device,
        precision=precision,
        threads=threads,
        scheduler=scheduler,
    )


def polyps(
    inputs: Annotated[
        list[str],
        Argument(
            metavar="INPUT...", help="Pictures, recordings, DICOM files, folders, camera:0 or an rtsp:// address."
        ),
    ],
    out: Out,
    model: Model = "polyps",
    min_confidence: MinConfidence = None,
    dicom_seg: DicomSeg = False,
    keep_patient: KeepPatient = False,
    device: Device = "cpu",
    precision: Precision = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Find polyps in colonoscopy pictures, recordings or a live source."""
    _run(
        "polyps",
        inputs,
        out,
        model=model,
        min_confidence=min_confidence,
        dicom_seg=dicom_seg,
        keep_patient=keep_patient,
        device=device,
        precision=precision,
        threads=threads,
        scheduler=scheduler,
    )


def measure(
    masks: Annotated[list[str], Argument(metavar="MASK...", help="Vessel masks, or folders of them.")],
    out: Out,
    fov: Annotated[
        Path | None,
        Option(metavar="PATH", help="Measure inside this field-of-view mask, or those of this folder, paired by name."),
    ] = None,
    arteries: ClassMasks = None,
    veins: ClassMasks = None,
    disc: ClassMasks = None,
    spacing_um: Spacing = None,
    spacing_csv: SpacingTable = None,
    segments: Segments = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure the vessels in anyone's masks."""
    given = {"artery": arteries, "vein": veins, "disc": disc}
    _run(
        "measure",
        masks,
        out,
        fov=fov,
        class_masks={name: path for name, path in given.items() if path},
        spacing_um=spacing_um,
        spacing_csv=spacing_csv,
        segments=segments,
        threads=threads,
        scheduler=scheduler,
    )


def _run(command: str, inputs: list[str], out: Path, **options: Any) -> None:
    from lumenseg.batch.request import Request
    from lumenseg.cli.batch_display import run_and_show

    run_and_show(Request(command, inputs, out.expanduser(), **options))
