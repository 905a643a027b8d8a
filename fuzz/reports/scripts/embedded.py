"""Source that a script carries along, most of it copied from `oracles`."""

import ast
import functools
import re
from pathlib import Path

import oracles
from oracles import syntax

_ORACLES = Path(oracles.__file__).parent

EXITS_WITHOUT_GPU = """\
if not torch.cuda.is_available():
    import shlex
    case = shlex.quote(os.path.join(os.path.dirname(__file__), "case.py"))
    print(f"This needs a GPU. Without one, run: python -m fuzz check --device emulated {case}")
    sys.exit(2)"""

SANITIZE_IT = """\
# A stray access need not trap. Run this as:
# PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --error-exitcode 1 python FILE"""

WATCHED = """\
def watched(compile, before=lambda: None, after=lambda result: None):  # around each call
    def wrap(fn=None, **options):
        if fn is None:
            return lambda fn: wrap(fn, **options)
        compiled = compile(fn, **options)

        def call(*args, **kwargs):
            before()
            result = compiled(*args, **kwargs)
            after(result)
            return result

        if not isinstance(compiled, torch.nn.Module):
            return call
        compiled.register_forward_pre_hook(lambda *_: (before(), None)[1])
        compiled.register_forward_hook(lambda module, inputs, result: after(result))
        return compiled

    return wrap"""


def modules(*files: str) -> str:
    """The code of these modules of `oracles`, less their docstrings and imports of each other."""
    parts = []
    for file in files:
        source = (_ORACLES / file).read_text()
        lines = source.splitlines()
        docstring, *statements = syntax.parse(source).body
        imports = [s for s in statements if isinstance(s, ast.ImportFrom)]
        own = [s for s in imports if (s.module or "").startswith("oracles")]
        for statement in reversed([docstring, *own]):
            del lines[statement.lineno - 1 : statement.end_lineno]
        code = re.sub(r"\n{3,}", "\n\n", "\n".join(lines).strip())
        parts.append(f"# From compile-fuzz, oracles/{file}\n{code}")
    return "\n\n".join(parts)


@functools.cache
def ambient_modes() -> dict[str, str]:
    """For each path such as `ambient['grad mode']`, the expression that reads that mode."""
    body = syntax.parse((_ORACLES / "judge" / "facts.py").read_text()).body
    (function,) = [s for s in body if getattr(s, "name", "") == "ambient_state"]
    (modes,) = [node for node in ast.walk(function) if isinstance(node, ast.Dict)]
    pairs = zip(modes.keys, modes.values, strict=True)
    return {f"ambient[{ast.unparse(name)}]": ast.unparse(read) for name, read in pairs if name}
