"""The command line: picks a command, and turns errors and signals into exit statuses."""

import argparse
import importlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

from corpus import CorpusError
from fuzz.cli.options import UsageError
from oracles.target import SetupError
from oracles.worker.limits import Cancelled

# Each is a module of `fuzz.cli.commands`, with `configure(parser)` and `main(args, cancel)`.
_COMMANDS = {
    "run": "generate, judge, minimize and save (the default)",
    "check": "judge the given cases or scripts",
    "watch": "run any command, and check its compiled graphs as they run",
    "kernel": "judge your own Triton kernels, with no torch.compile",
    "explain": "say where a failure arises, and why",
    "replay": "run a corpus again, and compare with its records",
    "minimize": "shrink a failing case, or a corpus's unfinished findings",
    "generate": "print or write programs, judging none",
    "list": "list the entries of a corpus",
    "show": "print one entry",
    "report": "write a corpus as an HTML page or a Markdown summary",
    "bisect": "find where a failure starts and stops, across builds",
    "merge": "join corpora into one",
    "doctor": "say what this machine can run, and test it",
    "reach": "tabulate what in Dynamo a campaign reaches",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status."""
    cancel = threading.Event()
    received: list[int] = []

    def on_signal(number: int, frame: object) -> None:
        received.append(number)
        cancel.set()

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        name, args = _parse(list(sys.argv[1:] if argv is None else argv))
        if hasattr(args, "timeout"):  # the commands that run cases have workers to end first
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                    signal.signal(number, on_signal)
        status: int = importlib.import_module(f"fuzz.cli.commands.{name}").main(args, cancel)
    except (Cancelled, KeyboardInterrupt):
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    except (UsageError, SetupError, CorpusError, OSError) as error:
        cause = error
        if isinstance(error, OSError) and error.filename:
            cause = UsageError(f"{error.filename}: {error.strerror}")
        print(f"error: {cause}", file=sys.stderr)
        status = 2
    return 128 + received[0] if received else status


def _parse(words: list[str]) -> tuple[str, argparse.Namespace]:
    name = words.pop(0) if words and not words[0].startswith("-") else ""
    if name and name not in _COMMANDS:
        raise UsageError(f"{name!r} is no command; choose from {', '.join(_COMMANDS)}")
    listing = "".join(f"\n  {command:10}{job}" for command, job in _COMMANDS.items())
    parser = _Parser(
        prog=f"python -m fuzz {name or '[COMMAND]'}",
        description=_COMMANDS.get(
            name, f"A differential fuzzer for torch.compile.\n\ncommands:{listing}"
        ),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    name = name or "run"
    importlib.import_module(f"fuzz.cli.commands.{name}").configure(parser)
    given, first = argparse.Namespace(words=words), int(name != "watch")  # `check -- -odd.py`
    if parser.get_default("script_arguments") is not None and "--" in words[first:]:
        end = words.index("--", first)
        words, given.script_arguments = words[:end], words[end + 1 :]
    return name, parser.parse_intermixed_args(words, given)
