"""The `turnkeeper` command."""

import argparse
import io
import json
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import metadata, resources
from pathlib import Path
from typing import BinaryIO

from .. import providers
from ..errors import TurnkeeperError
from . import terminal, timeline
from .replay import replay
from .trace import NO_TRACE, PrintedTrace


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="turnkeeper", description="Replay voice calls, and review the charts."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {metadata.version('turnkeeper')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    replaying = commands.add_parser("replay", help="print the conversation in a log")
    replaying.add_argument(
        "file", metavar="FILE", help="a call log, or JSON Lines of server events; - for stdin"
    )
    replaying.add_argument(
        "--provider", choices=providers.SERVICES, help="default: recognised from the events"
    )
    demo = commands.add_parser("demo", help="replay a sample call")
    demo.set_defaults(file=None, provider=None)
    for command in (replaying, demo):
        command.add_argument("--json", action="store_true", help="print JSON")
        command.add_argument(
            "--html", type=Path, metavar="OUT", help="also write the call's timeline as one page"
        )
        command.add_argument("--trace", action="store_true", help="first print each route and transition")
        command.set_defaults(run=_replay)

    diagrams = commands.add_parser("diagrams", help="draw the charts")
    diagrams.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write")
    diagrams.set_defaults(run=_diagrams)

    commands.add_parser("verify", help="check the charts' properties").set_defaults(run=_verify)
    return parser


def _open(file: str | None) -> AbstractContextManager[BinaryIO]:
    if file is None:
        return io.BytesIO(resources.files(__name__).joinpath("demo.jsonl").read_bytes())
    return nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb")


def _replay(arguments: argparse.Namespace) -> int:
    with _open(arguments.file) as file:
        # With --json, standard output stays one JSON value.
        write = partial(print, file=sys.stderr if arguments.json else sys.stdout)
        trace = PrintedTrace(write) if arguments.trace else NO_TRACE
        if arguments.html is None:
            call = replay(file, arguments.provider, trace)
        else:
            from .moments import Moments

            with (moments := Moments(trace)).following():
                call = replay(file, arguments.provider, moments)
    for warning in call.warnings:
        _complain(f"warning: {warning}")
    if arguments.html is not None:
        if (
            arguments.file
            and arguments.html.exists()
            and arguments.html.resolve() == Path(arguments.file).resolve()
        ):
            raise TurnkeeperError("--html names the log itself, which would be overwritten")
        arguments.html.write_text(timeline.page(call, moments), encoding="utf-8")
    print(json.dumps(terminal.as_json(call), indent=2) if arguments.json else terminal.as_text(call))
    return 0


def _diagrams(arguments: argparse.Namespace) -> int:
    # The gallery needs the `diagrams` extra.
    from . import gallery

    rendered = gallery.write(arguments.out)
    print(f"Wrote the diagrams and README.md to {terminal.printable(str(arguments.out))}")
    if not rendered:
        _complain(
            "wrote no SVG, because Graphviz's 'dot' program is not installed. "
            "Install it with 'apt-get install graphviz', 'brew install graphviz' "
            "or 'winget install graphviz'."
        )
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    from ..verify import check_all
    from .verdicts import report

    return 0 if report(check_all()) else 1


def _complain(message: str) -> None:
    print(f"turnkeeper: {terminal.printable(message)}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    # A replay would otherwise log the call's warnings again.
    logging.getLogger("turnkeeper").addHandler(logging.NullHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (TurnkeeperError, OSError) as error:
        _complain(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return status
