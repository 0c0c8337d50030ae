"""The `unsmear` command: how it starts, and its exit statuses."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from unsmear.cli.commands import add_commands
from unsmear.cli.common import printable
from unsmear.common.errors import InputError
from unsmear.common.version import __version__
from unsmear.common.wording import command_line


class _OneLineErrors(TyperGroup):
    """A bad value is bad input like any other, so it gets one line and no usage text."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.BadParameter as error:
            raise InputError(" ".join(error.format_message().split())) from error


def app_for(arguments: Sequence[str] = ()) -> typer.Typer:
    """With what these arguments need of the commands."""
    app = typer.Typer(
        cls=_OneLineErrors,
        help="Undo what a detector does to a spectrum. Start with: unsmear demo",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Rich's help takes as long to load as all the rest
        pretty_exceptions_enable=False,
    )
    add_commands(app, arguments)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"unsmear {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def console_script() -> None:
    """`main` in a process of its own. Collecting garbage in imports and at exit would take a fifth."""
    gc.set_threshold(500_000)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # idle threads would spin on the core that draws
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 2 for bad input, 3 when a result must not be used, 130 when interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe has no χ
    with command_line():
        try:
            app_for(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="unsmear")
        except InputError as error:
            typer.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2)
        except OSError as error:
            typer.echo(f"Error: {error}. Check the path, its permissions and the free space.", err=True)
            sys.exit(2)
