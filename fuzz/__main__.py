"""`python -m fuzz`, and the `compile-fuzz` command."""

import os
import sys


def main() -> int:
    # `python -m` searches the working folder first, where a `random.py` would replace Python's.
    sys.path[:] = sorted(sys.path, key=lambda entry: entry in ("", os.getcwd()))
    if sys.platform == "win32":  # even reading a corpus imports modules that Windows lacks
        from oracles.target import LINUX_ONLY

        print(f"error: {LINUX_ONLY}", file=sys.stderr)
        return 2
    from fuzz.cli import main as command_line

    return command_line.main()


if __name__ == "__main__":
    sys.exit(main())
