"""The options that commands and the pytest plugin share, each parsed and checked in one place."""

import argparse
import contextlib
import dataclasses
import math
import os
import random
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oracles.case import Module

if TYPE_CHECKING:
    from fuzz.runner import Setup
    from fuzz.search.plan import Plan

DEFAULT_CORPUS = Path("fuzz-corpus")

_MOST_JOBS = 512


class UsageError(Exception):
    """The command cannot run as given. The message is one line that names the cause."""


def duration(text: str) -> float:
    """Seconds, from `90`, `90s`, `5m`, `2h` or `1h30m`."""
    units = {"h": 3600, "m": 60, "min": 60, "s": 1, "": 1}
    part = r"(\d+(?:\.\d+)?) ?(h|min|m|s|$)"
    whole = re.fullmatch(f"(?:{part})+", text.strip())
    seconds = sum(float(number) * units[unit] for number, unit in re.findall(part, text.strip()))
    if not whole or not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive time such as 90s, 5m or 2h")
    return seconds


def whole_number(least: int, most: float = math.inf) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"-?\d{1,30}", text) or not least <= int(text) <= most:
            wanted = f"from {least} to {most}" if most < math.inf else f"of {least} or more"
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {wanted}")
        return int(text)

    return parse


def shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def focus(text: str) -> tuple[str, ...]:
    from generators import FAMILIES

    names = {name.strip() for name in text.split(",")}
    if unknown := names - set(FAMILIES):
        known = ", ".join(FAMILIES)
        raise argparse.ArgumentTypeError(f"{min(unknown)!r} is no family; choose from {known}")
    return tuple(sorted(names))


def existing_file(text: str) -> Path:
    path = Path(text).expanduser()
    if not path.is_file():
        raise argparse.ArgumentTypeError(
            f"{text}: {'not a file' if path.exists() else 'no such file'}"
        )
    return path


def plugin(text: str) -> str:
    """The text of a plugin file."""
    from generators import plugins

    try:
        return plugins.read(existing_file(text))
    except plugins.InvalidPlugin as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def aim(text: str) -> str:
    """The target checks that it has the operator, the file or the function."""
    from oracles.aim import CHANGES, OPERATOR, PLACE

    short = re.sub(r"^.*-packages/|^(\./|[ab]/)", "", text.strip())
    of_torch = PLACE.fullmatch(short) and not os.path.isabs(short)
    if short == CHANGES or OPERATOR.fullmatch(short) or of_torch:
        return short
    file, colon, part = text.partition(":")
    own = f"{Path(file).expanduser().resolve()}{colon}{part}"
    if not PLACE.fullmatch(own) or not Path(file).expanduser().is_file():
        raise argparse.ArgumentTypeError(
            f"{text!r} is not an operator (aten.var), a file (torch/_inductor/lowering.py), "
            "a Python file of your own, FILE:FUNCTION, FILE:120-140 or changes"
        )
    return own


def module(text: str) -> Module:
    if not all(map(str.isidentifier, text.split("."))) or text.endswith(".py"):
        raise argparse.ArgumentTypeError(f"{text!r} is not the name of a module, such as pkg.train")
    return Module(text)


def backend(text: str) -> str:
    """The target checks that it has it. Nothing but a name may go into a program's source."""
    if not re.fullmatch(r"[\w.-]+|\w+(\.\w+)*:\w+(\.\w+)*", text):
        raise argparse.ArgumentTypeError(
            f"{text!r} is neither a registered name (inductor) nor MODULE:FUNCTION"
        )
    if found := re.match(r"(.*)\.py(:.*)", text):
        raise argparse.ArgumentTypeError(f"name the module, and not its file: {found[1]}{found[2]}")
    return text


def origins(text: str) -> list[list[str]]:
    """The path and the source of a case, a script or an example, or of each case in a folder."""
    from fuzz.reports import console
    from fuzz.search.examples import compiling, read_origin
    from oracles.case import Case, InvalidCase

    given, found = Path(text).expanduser(), []
    if not given.exists():
        raise argparse.ArgumentTypeError(f"{text}: no such file or folder")
    entries = [*given.glob("entry.json"), *sorted(given.glob("*/entry.json"))]
    files = [entry.with_name("case.py") for entry in entries] or sorted(given.glob("*.py"))
    for path in files if given.is_dir() else [given]:
        try:
            case = compiling(Case.read(path)) if given.is_dir() else read_origin(path)
            found.append([str(path.resolve()), case.source])
        except (InvalidCase, OSError) as error:
            if not given.is_dir():
                raise argparse.ArgumentTypeError(f"{text}: {error}") from None
            console.warn(f"{path} is left out: {error}")
    if not found:
        raise argparse.ArgumentTypeError(f"{text}: holds no case, script or corpus entry")
    return found


def output_file(text: str) -> Path:
    """A file to write at the end, checked at the start so that no work is lost."""
    path = Path(text).expanduser()
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if (
        path.is_dir()
        or not folder.is_dir()
        or not os.access(path if path.exists() else folder, os.W_OK)
    ):
        raise argparse.ArgumentTypeError(f"cannot write the file {text}")
    return path


def interpreter(text: str) -> str:
    """A Python to run, or the one in a virtual environment. Links stay, as they make the venv."""
    path = Path(text).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else os.path.expanduser(text))
    if found is None:
        raise argparse.ArgumentTypeError(f"{text}: no such interpreter")
    return os.path.abspath(found)


def reference(text: str) -> str:
    if text in ("fixed", "stock", "none"):
        return text
    try:
        return interpreter(text)
    except argparse.ArgumentTypeError:
        message = f"{text!r} is not fixed, stock, none or the path of an interpreter"
        raise argparse.ArgumentTypeError(message) from None


OPTIONS: dict[str, dict[str, Any]] = {
    "device": {
        "choices": ("auto", "cuda", "emulated", "cpu"),
        "default": "auto",
        "help": "auto is cuda if there is a GPU, else emulated; cpu is Inductor's C++ back end",
    },
    "python": {
        "type": interpreter,
        "default": sys.executable,
        "metavar": "PATH",
        "help": "the interpreter whose torch is under test (default: this one)",
    },
    "patch": {
        "type": existing_file,
        "action": "append",
        "default": [],
        "metavar": "FILE",
        "help": "a diff of torch or Triton, or Python to run first in each process under test",
    },
    "against": {
        "type": reference,
        "default": "fixed",
        "metavar": "fixed|stock|PATH|none",
        "help": "the reference (default: fixed, the target's torch with the built-in fixes)",
    },
    "jobs": {
        "type": whole_number(1, _MOST_JOBS),
        "metavar": "N",
        "help": "cases to run at a time (default: from the cores and the free memory)",
    },
    "timeout": {
        "type": duration,
        "metavar": "60s",
        "help": "for each side of one case (default: 60s, and 15m for a script)",
    },
    "memory": {
        "type": whole_number(1),
        "metavar": "MIB",
        "help": "how far a case may grow a worker (default: 4096; a script, what is free)",
    },
    "seed": {
        "type": whole_number(0),
        "metavar": "N",
        "help": "default: a random one, which is printed",
    },
    "time": {"type": duration, "metavar": "90s", "help": "bounds the whole command"},
    "programs": {
        "type": whole_number(1),
        "metavar": "N",
        "help": "run a fixed list of N programs, counted over all shards",
    },
    "focus": {
        "type": focus,
        "metavar": "FAMILY,...",
        "help": "triton, prune, item, wrappers, guards, tensors, flex, cuda-graphs, streams, huge, "
        "low-precision, ranks (default: all that the device can run)",
    },
    "plugin": {
        "type": plugin,
        "action": "append",
        "default": [],
        "metavar": "FILE",
        "help": "a file that registers operations of your own, which every program then uses",
    },
    "backend": {
        "type": backend,
        "metavar": "NAME|MODULE:FUNCTION",
        "help": "send every graph to eager, aot_eager, inductor, or a back end of your own",
    },
    "route": {
        "choices": ("compile", "export", "aoti", "warm-cache"),
        "help": "send every program this way (default: as its hints say, mostly compile)",
    },
    "strict-overflow": {
        "action": "store_true",
        "help": "a kernel's 32-bit overflow fails even at sizes that its registration leaves open",
    },
    "from": {
        "type": origins,
        "action": "append",
        "default": [],
        "metavar": "FILE|DIR",
        "help": "grow the programs from these cases, scripts or corpora",
    },
    "aim": {
        "type": aim,
        "action": "append",
        "default": [],
        "metavar": "WHAT",
        "help": "aten.var, FILE.py[:FUNCTION|:120-140] of torch or your own, or changes",
    },
    "no-bundled": {"action": "store_true", "help": "grow no programs from the bundled bugs"},
    "no-screens": {"action": "store_true", "help": "compile every program that is tested"},
    "shard": {"type": shard, "default": (1, 1), "metavar": "I/N", "help": "run every Nth program"},
    "no-minimize": {"action": "store_true", "help": "save findings unreduced"},
    "fail-on": {
        "choices": ("new", "regression", "any"),
        "help": "exit with 1 on such a finding; a regression passes on the reference",
    },
    "exitfirst": {"action": "store_true", "help": "end the campaign once --fail-on is met"},
    "corpus": {
        "type": lambda text: Path(text).expanduser(),
        "metavar": "DIR",
        "help": f"default: ./{DEFAULT_CORPUS}",
    },
    "json": {"type": output_file, "metavar": "FILE", "help": "write the result as JSON"},
}
TARGET_OPTIONS = "device", "python", "patch", "against", "jobs", "timeout", "memory"
PROGRAM_OPTIONS = "seed", "focus", "plugin", "backend", "route"


def add(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(f"--{name}", **OPTIONS[name])


def add_script_options(parser: argparse.ArgumentParser) -> None:
    """`--calls`, and the words after `--`, which become `script_arguments`."""
    help_text = "stop a script after N calls of what it compiles"
    parser.add_argument("--calls", type=whole_number(1), metavar="N", help=help_text)
    parser.epilog = "The words after -- are passed to a script as its arguments."
    parser.set_defaults(script_arguments=[])


def add_module_option(parser: argparse.ArgumentParser) -> None:
    help_text = "in place of a file, a module to run as python -m does"
    parser.add_argument("-m", dest="module", type=module, metavar="MODULE", help=help_text)


def with_module(args: argparse.Namespace, files: Sequence[Path]) -> list[Path | Module]:
    """The given files, or else the module of `-m`."""
    if bool(files) == bool(args.module):
        raise UsageError(
            "name a file or -m MODULE" + ", not both; its arguments go after --" * bool(files)
        )
    return [*files] or [args.module]


def script_words(args: argparse.Namespace) -> list[str]:
    """Those options again, for the end of a command."""
    calls = ["--calls", str(args.calls)] if args.calls else []
    return calls + (["--", *args.script_arguments] if args.script_arguments else [])


def setup_from(args: argparse.Namespace) -> "Setup":
    from fuzz.runner import Setup
    from oracles.target import Device, Target
    from oracles.worker.limits import Limits

    patches, asked = tuple(path.resolve() for path in args.patch), getattr(args, "backend", "")
    target = Target(args.python, Device(args.device), patches, asked or "")
    if hasattr(args, "focus") and not target.has_own_backend:  # generated programs name it
        target = dataclasses.replace(target, backend="")
    route = "" if hasattr(args, "focus") else getattr(args, "route", None) or ""  # likewise
    if asked and getattr(args, "route", None) in ("export", "aoti"):
        raise UsageError(f"--route {args.route} has no back end, so it takes no --backend")
    limits = Limits.given(args.timeout, args.memory and args.memory << 20)
    return Setup(target, args.against, args.jobs, limits, route=route)


def campaign_setup_from(args: argparse.Namespace) -> "Setup":
    """A campaign is aimed by `--aim`, and by a diff."""
    setup = setup_from(args)
    aimed = args.aim or setup.target.diffs
    aim = tuple(args.aim) if aimed else None
    return dataclasses.replace(setup, coverage=True, aim=aim, screens=_screens(args))


def _screens(args: argparse.Namespace) -> bool:
    """They run parts of Inductor, on programs that call no kernel of a plugin."""
    is_inductor = args.backend in (None, "inductor") and args.route in (None, "compile")
    return is_inductor and not (getattr(args, "no_screens", True) or args.plugin)


def seed_from(args: argparse.Namespace) -> int:
    """That of `--seed`, or else a new one."""
    return random.SystemRandom().randrange(10**9) if args.seed is None else int(args.seed)


def plan_from(args: argparse.Namespace) -> "Plan":
    """The programs that the options name. Without a seed, one is drawn."""
    from fuzz.search.plan import Plan
    from generators import FAMILIES
    from oracles.case import Case, InvalidCase
    from oracles.target import Target

    cases = [pair for found in getattr(args, "from", ()) for pair in found]
    try:
        origins = tuple(Case.parse(s, Path(path)).sent_by(args.route or "") for path, s in cases)
    except InvalidCase as error:
        raise UsageError(f"--from: {error}") from None
    seed = seed_from(args)
    first, shards = args.shard
    for_a_backend = Target(backend=args.backend or "").has_own_backend and not (
        cases or args.plugin
    )
    usual = ("tensors",) if for_a_backend else FAMILIES  # the others are mostly for Dynamo
    return Plan(
        *(seed, args.programs, tuple(args.focus or usual), (first, shards), tuple(args.plugin)),
        backend=args.backend or "",
        route=args.route or "",
        origins=origins,
        bundled=not getattr(args, "no_bundled", False),
        screens=_screens(args),
    )


def check_campaign(args: argparse.Namespace, prefix: str = "--") -> None:
    """Refuse options that do not go together."""
    if args.shard != (1, 1) and args.seed is None and (args.programs or prefix == "--"):
        raise UsageError(f"{prefix}shard needs {prefix}seed, so that all shards share one list")
    if args.exitfirst and not args.fail_on and prefix == "--":  # under pytest the default is `new`
        raise UsageError("--exitfirst needs --fail-on, which says what ends the campaign")
    check_origins(args, prefix)
    if "changes" in args.aim and args.against in ("fixed", "stock", "none") and not args.patch:
        raise UsageError(f"{prefix}aim changes needs another install: {prefix}against PATH")
    if args.fail_on == "regression" and args.against == "none":
        raise UsageError(f"{prefix}fail-on regression needs a reference, not {prefix}against none")


def check_origins(args: argparse.Namespace, prefix: str = "--") -> None:
    for other in ("focus", "plugin") if getattr(args, "from") else ():
        if getattr(args, other):
            raise UsageError(
                f"{prefix}{other} chooses generated programs, and {prefix}from has none"
            )


@contextlib.contextmanager
def cancelled_at(deadline: float, cancel: threading.Event) -> Iterator[None]:
    """Set `cancel` if the block is still running at this time of `time.monotonic`."""
    timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), cancel.set)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
