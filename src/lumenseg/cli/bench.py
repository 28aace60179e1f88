"""`lumenseg bench`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lumenseg.cli.segment import Device, Precision, Threads
from lumenseg.errors import UsageError, needs_extra

_TIMES = {"whole": "array to mask", "network": "network", "eager": "eager", "network_in_our_engine": "in our engine"}


def bench(
    peer: Annotated[
        list[Path] | None, Option(metavar="FILE.onnx", exists=True, dir_okay=False, help="Time this too. Repeatable.")
    ] = None,
    model: Annotated[
        list[str] | None, Option("--model", metavar="MODEL", help="Repeatable. By default, the shipped ones.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    size: Annotated[str | None, Option(metavar="WxH", help="The picture. By default 565x584, or 1920x1080.")] = None,
    seconds: Annotated[float, Option(min=0, max=60, help="Time given to each figure.")] = 1.5,
    device: Device = "cpu",
    precision: Precision = None,
    threads: Threads = None,
) -> None:
    """Time the models beside eager PyTorch and any ONNX files."""
    sides = re.fullmatch(r"([1-9]\d{1,3})\s*[xX×]\s*([1-9]\d{1,3})", size or "")
    if size and not sides:
        raise UsageError("--size is width x height, each from 10 to 9999, such as 1280x720")
    with needs_extra("bench"):
        from lumenseg.benchmark.suite import run_suite
        from lumenseg.store.model import SHIPPED

        entries = run_suite(
            model or SHIPPED,
            peer or (),
            threads=threads,
            precision=precision,
            device=device,
            size=(int(sides[1]), int(sides[2])) if sides else None,
            seconds=seconds,
        )
    print(json.dumps(entries, indent=2) if as_json else as_table(entries))


def as_table(entries: dict[str, dict[str, Any]]) -> str:
    """Markdown, aligned so that it reads in a terminal too."""
    rows = [["model", "picture", "precision", *_TIMES.values(), "peak MB", "faster than"]]
    for name, entry in entries.items():
        times = [f"{t['median_ms']:.1f} ({t['p95_ms']:.1f})" if (t := entry.get(key)) else "" for key in _TIMES]
        ratios = {**entry.get("speedup_over_peers", {}), "eager": entry["speedup_over_eager"]}
        faster = ", ".join(f"{other} {ratio:.2f}×" for other, ratio in ratios.items() if ratio)
        picture = "×".join(map(str, entry["picture"]))
        rows.append([name, picture, entry["precision"], *times, f"{entry['peak_memory_mb']:.0f}", faster])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows]
    return "\n".join(
        [f"{entry['processor']}, {entry['threads']} threads. Milliseconds: median (95th percentile).\n", *lines]
    )
