"""What a back end is, as `torch.compile` has wrapped it (torch 2.9 to 2.16)."""

import re
from typing import Any

import torch

from oracles.verdict import Stage

_STAGES = {
    r"eager(_\w+)?": Stage.DYNAMO,
    r"aot_(eager\w*|ts)|cudagraphs": Stage.AOT,
    r"inductor": Stage.INDUCTOR,
}
"""By the names of torch's own back ends. Any other may do whatever a compiler may."""


def stage_of(wrapper: Any) -> Stage:
    """A function of the user's own is no back end of torch's, whatever its name."""
    is_wrapped = hasattr(wrapper, "compiler_name")
    function = getattr(wrapper, "compiler_fn", None) if is_wrapped else wrapper
    if function is not None and not str(getattr(function, "__module__", "")).startswith("torch."):
        return Stage.BACKEND
    name = wrapper.compiler_name if is_wrapped else getattr(wrapper, "__name__", "")
    return next((s for names, s in _STAGES.items() if re.fullmatch(names, name)), Stage.BACKEND)


def wants_cuda_graphs(wrapper: Any) -> bool:
    if (name := getattr(wrapper, "compiler_name", "")) != "inductor":
        return name == "cudagraphs"
    return bool(wrapper.config.get("triton.cudagraphs", torch._inductor.config.triton.cudagraphs))
