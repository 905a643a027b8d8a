"""Writes a program as a case file, and says which name a result's path leads to."""

import json
import re
import textwrap

from generators.helpers import helpers_of
from generators.model import Listing, Place, Step

_STANDARD = (
    *("collections", "contextlib", "contextvars", "copy", "dataclasses", "enum", "functools"),
    *(
        "inspect",
        "itertools",
        "math",
        "operator",
        "os",
        "random",
        "sys",
        "threading",
        "types",
        "typing",
    ),
    "weakref",
)
_IMPORTS = {
    "np": "import numpy as np",
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
    "nn": "from torch import nn",
    "checkpoint": "from torch.utils.checkpoint import checkpoint",
    **{
        name: f"from torch.nn.attention.flex_attention import {name}"
        for name in ("AuxRequest", "and_masks", "create_block_mask", "flex_attention", "or_masks")
    },
    "tree_map_only": "from torch.utils._pytree import tree_map_only",
    "tree_leaves": "from torch.utils._pytree import tree_leaves",
    "return_and_correct_aliasing": (
        "from torch.utils._python_dispatch import return_and_correct_aliasing"
    ),
    "forward_ad": "from torch.autograd import forward_ad",
    "ThreadPoolExecutor": "from concurrent.futures import ThreadPoolExecutor",
    "dist": "import torch.distributed as dist",
    "funcol": "import torch.distributed._functional_collectives as funcol",
    **{
        name: f"from torch.distributed.{module} import {name}"
        for module, names in {
            "fsdp": "MixedPrecisionPolicy fully_shard",
            "tensor": "DTensor Replicate Shard distribute_module distribute_tensor "
            "init_device_mesh",
            "tensor.parallel": "ColwiseParallel RowwiseParallel parallelize_module",
        }.items()
        for name in names.split()
    },
    "triton": "import triton",
    "tl": "import triton.language as tl",
    "libdevice": "from triton.language.extra import libdevice",
    "TensorDescriptor": "from triton.tools.tensor_descriptor import TensorDescriptor",
}


def render(program: Listing) -> str:
    """The source of a case that runs the program."""
    scenario = "def scenario(compile, device):\n" + indent(_scenario(program))
    own = [*_codes(program.at(Place.MODULE)), scenario]
    body = _join([*helpers_of("".join(own)), *own], gap="\n\n\n")
    used = set(re.findall(r"(?<![\w.\"])\w+", body))
    hints = {
        "exact": program.exact or None,
        "winner": program.winner,
        "timed": program.timed or None,
        "gpu_memory": program.gpu_memory,
    }
    given = [f"{json.dumps(k)}: {v}" for k, v in hints.items() if v is not None]
    listed = ", ".join([*given, *program.hints])
    header = [
        "\n".join(f"import {name}" for name in _STANDARD if name in used),
        "\n".join(line for name, line in _IMPORTS.items() if name in used),
        listed and f"FUZZ = {{{listed}}}",
    ]
    return "\n\n".join(filter(None, header)) + f"\n\n\n{body}\n"


def output_at(program: Listing, path: str) -> str | None:
    """The output that a path such as `result[0][2][1]` leads into."""
    if path.startswith("global "):
        return re.split(r"[ .\[]", path)[1]
    indices = [int(index) for index in re.findall(r"\[(\d+)\]", path)]
    each_call, at_end = _split_outputs(program)
    if at_end and indices and indices.pop(0):
        return at_end[int(re.findall(r"\d+", path)[0]) - 1]
    if len(each_call) == 1:
        return each_call[0]
    return each_call[indices[1]] if len(indices) > 1 and indices[1] < len(each_call) else None


def _split_outputs(program: Listing) -> tuple[list[str], list[str]]:
    """The outputs that every call gives, and those that are read once after the last."""
    fresh = {name for step in program.at(Place.BODY, Place.AFTER) for name in step.defines}
    return [n for n in program.outputs if n in fresh], [
        n for n in program.outputs if n not in fresh
    ]


def _scenario(program: Listing) -> str:
    each_call, at_end = _split_outputs(program)
    body, after = program.at(Place.BODY), program.at(Place.AFTER)
    wanted = set(each_call).union(*(step.mentions for step in after))
    returned = [name for step in body for name in step.defines if name in wanted]
    if not after:
        returned = each_call
    arguments = ", ".join(step.defines[0] for step in program.at(Place.ARGUMENT))
    function = [*_declarations(program, body), *_codes(body), f"return {_listed(returned)}"]
    entries = program.at(Place.ENTRY)
    compiled = ", ".join([entries[-1].defines[0] if entries else "fn", *program.options])
    parts = [
        *_declarations(program, program.at(Place.CHANGE)),
        *_codes(program.at(Place.SETUP, Place.ARGUMENT)),
        f"def fn({arguments}):\n" + indent("\n".join(function)),
        *_codes(entries),
        f"f = compile({compiled})",
    ]
    call = f"f({arguments})"
    if after:
        lines = [f"{_listed(returned)} = {call}" if returned else call, *_codes(after)]
        parts.append("def run():\n" + indent("\n".join([*lines, f"return {_listed(each_call)}"])))
        call = "run()"
    if re.search(r"reduce-overhead|(?<!no-)cudagraphs", " ".join(program.options)):
        call = (
            f"tree_map_only(torch.Tensor, torch.clone, {call})"  # the next replay overwrites them
        )
    result = _listed(["out", *at_end])
    if any("init_device_mesh" in step.code for step in program.steps):
        result = (
            f"tree_map_only(DTensor, DTensor.full_tensor, {f'({result})' if at_end else result})"
        )
    parts += ["out = []", *_calls(program, call), f"return {result}"]
    return _join(parts, gap="\n\n")


def _calls(program: Listing, call: str) -> list[str]:
    lines, line = [], f"out.append({call})"
    for number in range(program.calls):
        lines += [step.code for step in program.at(Place.CHANGE) if step.call == number]
        contexts = [step.code for step in program.at(Place.AROUND) if step.call == number]
        lines.append(f"with {', '.join(contexts)}:\n{indent(line)}" if contexts else line)
    return lines + [f"{step.code}\n{indent(line)}" for step in program.at(Place.SWEEP)]


def _declarations(program: Listing, steps: list[Step]) -> list[str]:
    """`global` and `nonlocal` lines for the outer names that these steps rebind."""
    places = {name: step.place for step in program.steps for name in step.defines}
    rebound = {
        name: step.place
        for step in steps
        for name in step.writes
        if re.search(rf"^(del {name}$|{name} [-+*]?= )", step.code, re.MULTILINE)
    }
    lines = []
    for name, place in rebound.items():
        if places.get(name) is Place.MODULE:
            lines.append(f"global {name}")
        elif places.get(name) is Place.SETUP and place is Place.BODY:
            lines.append(f"nonlocal {name}")
    return lines


def _codes(steps: list[Step]) -> list[str]:
    """Each step's source. A setting that several steps need is made once."""
    codes: list[str] = []
    for step in steps:
        if step.place > Place.SETUP or step.code not in codes:
            codes.append(step.code)
    return codes


def _join(blocks: list[str], gap: str) -> str:
    """Join blocks, with blank lines around definitions."""
    text, spaced = "", False
    for block in blocks:
        definition = bool(re.search(r"^(def|class) ", block, re.MULTILINE))
        text += (gap if definition or spaced else "\n") + block
        spaced = definition
    return text.lstrip("\n")


def _listed(names: list[str]) -> str:
    return ", ".join(names) or "None"


def indent(code: str) -> str:
    return textwrap.indent(code, "    ")
