"""The `lumenseg` command. Each subcommand imports its libraries only when it runs, so that starting is quick."""

import io
import sys
from typing import Annotated

import typer

from lumenseg.cli import attention, bench, evaluate, export, quantise, segment, serve, train
from lumenseg.errors import LumensegError, UsageError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    segment.demo,
    segment.vessels,
    segment.polyps,
    segment.measure,
    train.train,
    evaluate.evaluate,
    attention.attention,
    export.export,
    quantise.quantise,
    bench.bench,
    serve.serve,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lumenseg {version('lumenseg')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Segment retinal vessels and colon polyps on an ordinary CPU. Nothing leaves this machine."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a character that the console lacks must not end a command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="lumenseg")
    except (LumensegError, OSError) as error:
        print(f"lumenseg: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
