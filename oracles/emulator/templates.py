"""Gives Inductor's Triton templates, for flex attention and for products, the configs of an H100.

Uses Inductor's template heuristics and their registry, which moved after 2.11, and flex decoding's
`get_split_k` (torch 2.9 to 2.16).
"""

import importlib
import importlib.util
from types import SimpleNamespace
from typing import Any

import torch

_PROCESSORS = 16
"""Decoding starts two programs for each. With an H100's 132, most would find no keys to read."""
_PROPERTIES = SimpleNamespace(
    multi_processor_count=_PROCESSORS, major=9, minor=0, shared_memory_per_block_optin=232448
)


class _Except:
    """An object, but for some of its attributes."""

    def __init__(self, real: object, **replaced: object) -> None:
        vars(self).update(replaced, _real=real)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_real"], name)


def install() -> None:
    """Only the modules that choose configs are told of a GPU."""
    from torch._inductor.kernel.flex import flex_decoding

    moved = importlib.util.find_spec("torch._inductor.heuristics")
    home = f"torch._inductor.{'heuristics.template' if moved else 'template_heuristics'}"
    cuda = _Except(
        torch.cuda,
        current_device=lambda: 0,
        get_device_capability=lambda device=None: (9, 0),
        get_device_properties=lambda device=None: _PROPERTIES,
    )
    for module in (importlib.import_module(f"{home}.triton"), flex_decoding):
        vars(module)["torch"] = _Except(torch, cuda=cuda)
    if interface_for := vars(flex_decoding).get("get_interface_for_device"):  # 2.16 asks this
        vars(flex_decoding)["get_interface_for_device"] = lambda device: _Except(
            interface_for(device), get_multi_processor_count=lambda device: _PROCESSORS
        )
    registry = importlib.import_module(f"{home}.registry")._TEMPLATE_HEURISTIC_REGISTRY
    for (template, device, operator), heuristic in list(registry.items()):
        if device == "cuda" and heuristic.__module__ == f"{home}.triton":
            registry[template, "cpu", operator] = heuristic
