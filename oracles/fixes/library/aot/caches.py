"""Fixes for what the key of AOTAutograd's cache leaves out. torch 2.11 to 2.16."""

from oracles.fixes.fix import after, fix, replace

_CACHE = "torch/_functorch/_aot_autograd/autograd_cache.py"
_KEY = f"{_CACHE}:AOTAutogradCacheDetails.__init__"


def _keyed(name: str) -> str:
    """Code that puts what each of `functions` does into the key, as far as its own code says."""
    return f"""
        codes = [f.__code__ for f in functions if hasattr(f, "__code__")]
        if acts(codes):
            self.{name} = []
        for code in codes:
            inner = [c for c in code.co_consts if hasattr(c, "co_code")]
            codes.extend(inner)
            constants = repr([c for c in code.co_consts if c not in inner])
            self.{name}.append((code.co_code, code.co_names, constants))
        """


fix(
    "cache_ignores_custom_op_backward",
    "The key has the code of each function of a custom operator that AOTAutograd traces.",
    after(
        _KEY,
        "self.aot_config = aot_config",
        """
        functions = []
        for graph in [m.graph for m in gm.modules() if isinstance(m, torch.fx.GraphModule)]:
            for node in graph.nodes:
                name = getattr(node.target, "_name", getattr(node.target, "_qualified_op_name", ""))
                if op := torch._library.custom_ops.OPDEFS.get(name):
                    functions += [op._backward_fn, op._setup_context_fn, op._abstract_fn]
        """
        + _keyed("custom_op_code"),
    ),
)

fix(
    "cache_ignores_subclass_dispatch",
    "The key has the code of the __torch_dispatch__ of each argument's class.",
    after(
        _KEY,
        "self.aot_config = aot_config",
        """
        wraps = torch.utils._python_dispatch.is_traceable_wrapper_subclass
        kinds = [type(t) for t in example_inputs if wraps(t)]
        functions = [k.__torch_dispatch__ for k in kinds if not k.__module__.startswith("torch.")]
        """
        + _keyed("subclass_code"),
    ),
)

fix(
    "cache_skips_check_in_checkpoint",
    "A user's function inside a subgraph keeps a graph out of the cache, as one outside does.",
    replace(
        f"{_CACHE}:check_cacheable",
        "for node in nodes:",
        """
        for inner in list(gm.modules())[1:]:
            for node in inner.graph.nodes if isinstance(inner, torch.fx.GraphModule) else ():
                home = getattr(node.target, "__module__", None) or "torch"
                if hasattr(node.target, "__code__") and acts(home.split(".")[0] != "torch"):
                    check_node_safe(node)
        for node in nodes:
        """,
    ),
)
