"""What the controlling process tells each xdist worker, which may share no disk with it."""

import argparse
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pytest

from corpus import Corpus, Entry
from fuzz.cli import options
from fuzz.cli.lookup import Lookup

Packed = dict[str, Any]
"""An entry as it travels: `entry` is the text of its record, and `files` the rest by name."""


@dataclass(frozen=True)
class Order:
    """Plain data that settles what is collected, so that every worker collects the same."""

    options: dict[str, Any]
    """Parsed options by their names in the command line, other than those that name files."""
    patches: list[list[str]]
    """Each one's path and text."""
    known: list[Packed]
    replayed: list[Packed]
    kernels: list[list[str]]
    """The path and the text of each file whose operations are judged."""

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, text: str) -> "Order":
        return cls(**json.loads(text))


def parse(config: pytest.Config) -> argparse.Namespace:
    """The `--fuzz-` options, checked as the command line checks them."""
    args = argparse.Namespace()
    for name, spec in options.OPTIONS.items():
        given, convert = config.getoption(f"--fuzz-{name}"), spec.get("type", lambda text: text)
        try:
            value = (
                list(map(convert, given)) if isinstance(given, list) else given and convert(given)
            )
        except argparse.ArgumentTypeError as error:
            raise options.UsageError(f"--fuzz-{name}: {error}") from None
        setattr(args, name.replace("-", "_"), spec.get("default") if given is None else value)
    options.check_campaign(args, prefix="--fuzz-")
    return args


def _plugin(name: str) -> list[str]:
    try:
        return [str(Path(name).expanduser().resolve()), options.plugin(name)]
    except argparse.ArgumentTypeError as error:
        raise options.UsageError(f"--fuzz-kernel: {error}") from None


def prepare(config: pytest.Config, args: argparse.Namespace, corpus: Corpus) -> Order:
    plain = {k: v for k, v in vars(args).items() if k not in ("patch", "corpus", "json")}
    plain["seed"] = options.plan_from(args).seed
    plain["python"] = config.getoption("fuzz_python") and args.python  # else each worker's own
    replayed = Lookup(None).entries(names) if (names := config.getoption("fuzz_replay")) else []
    shard, shards = args.shard

    def packed(home: Corpus, entry: Entry) -> Packed:
        case = home.files(entry)["case.py"]
        return {
            "entry": entry.dumps(),
            "files": {"case.py": case},
            "path": str(home.case_path(entry)),
        }

    return Order(
        plain,
        [
            [str(path.resolve()), path.read_bytes().decode(errors="surrogateescape")]
            for path in args.patch
        ],
        [packed(corpus, entry) for entry in corpus.entries()] if args.programs else [],
        [packed(*pair) for pair in replayed[shard - 1 :: shards]],
        [_plugin(name) for name in config.getoption("fuzz_kernel") or ()],
    )
