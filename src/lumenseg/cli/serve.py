"""`lumenseg serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lumenseg.cli.segment import Device, Precision, Threads
from lumenseg.errors import UsageError, needs_extra


def serve(
    out: Annotated[Path | None, Argument(metavar="[OUT]", help="An output folder to review and correct.")] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8765,
    model: Annotated[
        list[str] | None,
        Option("--model", metavar="MODEL", help="Also offer this training run, as the default. May be repeated."),
    ] = None,
    open_browser: Annotated[bool, Option("--open", help="Open the page in the browser.")] = False,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a token: LUMENSEG_TOKEN, or else a new one.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name that the server is reached by. Needs a token too.")
    ] = None,
    max_upload_mb: Annotated[int, Option(min=1, metavar="N", help="Refuse a larger upload.")] = 4000,
    device: Device = "cpu",
    precision: Precision = None,
    threads: Threads = None,
) -> None:
    """Start a web page and an HTTP API on this machine, or review the results in OUT."""
    with needs_extra("web"):
        import python_multipart  # noqa: F401  (otherwise missed only at the first upload)

        from lumenseg.web import server
    import webbrowser

    import cv2

    from lumenseg.analysis.tasks import load
    from lumenseg.web.limits import Limits
    from lumenseg.web.models import Models, offer

    def announce(address: str, exposed: bool) -> None:
        print(f"lumenseg is at {address}")
        print(f"Reviewing {out}" if out else f"Models: {', '.join(models.offered)}")
        if exposed:
            print("Other machines can reach it with this token. Traffic is not encrypted: use a network you trust.")
        ending = ". Each decision is saved as it is made" if out else ", and deletes all uploads and results"
        print(f"Ctrl-C stops it{ending}.", flush=True)
        if open_browser:
            webbrowser.open(address)

    cv2.setNumThreads(1)  # its idle threads spin, on cores that other requests and a recording's own threads need
    place = server.Place(host, port, allow_host or [], announce)
    if out:
        if model:
            raise UsageError("a review runs no model: leave out either the folder or --model")
        server.serve_review(out.expanduser(), place)
        return
    models = Models(
        offer(model or []), lambda stored: load(stored.folder, threads=threads, precision=precision, device=device)
    )
    for name in list(models.offered)[: len(model or [])]:
        models.segmenter(name)  # a damaged run ends the command, not a request
    most_bytes = max_upload_mb * 10**6
    limits = Limits(picture_bytes=min(most_bytes, Limits.picture_bytes), upload_bytes=most_bytes)
    server.serve_uploads(models, limits, device, place)
