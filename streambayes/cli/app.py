"""The `streambayes` command: its subcommands, its notes on stderr and its exit status."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from streambayes.errors import StreambayesError
from streambayes.formats.text import printable

COMMANDS = {
    "demo": "Run the service on a simulated fish line, with a dashboard and no broker.",
    "replay": "Test-then-train over a recording.",
    "reproduce": "Repeat the two published experiments.",
    "pipe": "Run the service on JSON Lines, from stdin to stdout.",
    "worker": "Run the service on Kafka.",
    "feed": "Send a recording, or a lab's results, to the service.",
    "control": "Load, copy, roll back, freeze or forget a line of a running service.",
    "export": "Write a service's model to a file.",
    "reset": "Reset a line or a whole service, or replace a line's model.",
    "rollback": "List a pipe's checkpoints, go back to one, or freeze a line.",
    "inspect": "Show what a model has learned.",
    "explain": "Show why a model gives a reading its class.",
}
"""Each is the function `command` in the module of its name. The summaries let `--help` list them with no import."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0, or 1 for input that cannot be used or a closed pipe, 2 for a wrong command line, 130 on Ctrl-C."""
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in ("stdin", "stdout", "stderr"):
        if getattr(sys, stream) is None:  # Closed by the caller.
            setattr(sys, stream, open(os.devnull, "r+"))  # noqa: SIM115
    gc.set_threshold(100_000)  # Walking the compiler's many objects would slow both the start and the exit.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' names need not fit the locale.
    logging.basicConfig(format="%(message)s", force=True)
    logging.getLogger("streambayes").setLevel(logging.INFO)
    try:
        _application(next((each for each in arguments if not each.startswith("-")), None))(
            arguments, prog_name="streambayes"
        )
    except KeyboardInterrupt:
        sys.exit(130)
    except StreambayesError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except MemoryError:
        _fail("out of memory. Use fewer features or a smaller model, or give the process more")


def _application(chosen: str | None) -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    application.callback(result_callback=_flush)(_root)
    for name, summary in COMMANDS.items():
        command = import_module(f"streambayes.cli.{name}").command if name == chosen else lambda: None
        application.command(name, short_help=summary)(command)
    return application


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("streambayes", version("streambayes"))
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A streaming Bayes classifier for sorting-line sensor feeds. Start with: streambayes demo"""


def _flush(_result: object, **_options: object) -> None:
    """Flushes inside Typer, which turns a closed pipe into a quiet exit."""
    sys.stdout.flush()


def _fail(message: str) -> None:
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(1)
