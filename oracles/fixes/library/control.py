"""Fixes for how Dynamo runs generators, exceptions and contexts, and prints graphs.

torch 2.9 to 2.16.
"""

from oracles.fixes.fix import add, before, first, fix, needs, unless

_CONVERT = "torch/_dynamo/symbolic_convert.py"
_GENERATOR = "torch/_dynamo/variables/functions.py:LocalGeneratorObjectVariable"
_CALL_COMPILER = "torch/_dynamo/output_graph.py:OutputGraph._call_user_compiler"

fix(
    "negative_base_power",
    "A negative number that is raised to a power gets parentheses in the code of a graph.",
    before(
        "torch/fx/graph.py:CodeGen._gen_python_code.emit_node",
        "magic_methods[node.target.__name__]",
        """
        if node.target.__name__ == "pow" and isinstance(node.args[0], (int, float, complex)):
            base, exponent = map(_get_repr, node.args)
            if acts(base.startswith("-")):
                body.append(f"{node!r}{maybe_type_annotation} = ({base}) ** {exponent}")
                return
        """,
    ),
)

fix(
    "no_grad_leak_on_error",
    "A graph that runs as it is restores grad mode when an error interrupts a `no_grad` block.",
    before(
        _CALL_COMPILER,
        "return compiled_fn",
        """
        switches = gm.graph.find_nodes(op="call_function", target=torch._C._set_grad_enabled)
        if switches and len(switches) % 2 == 0:
            if isinstance(getattr(inspect.unwrap(compiled_fn), "__self__", None), fx.GraphModule):

                @functools.wraps(compiled_fn)
                def compiled_fn(*args, run=compiled_fn):
                    enabled = torch.is_grad_enabled()
                    try:
                        return run(*args)
                    except BaseException:
                        if acts(torch.is_grad_enabled() != enabled):
                            torch._C._set_grad_enabled(enabled)
                        raise
        """,
    ),
)

fix(
    "autocast_leak_on_error",
    "A graph that runs as it is leaves the `autocast` blocks that an error interrupts.",
    unless("torch/_dynamo/eval_frame.py", "_dynamo_restore_local_dispatch_key_set"),
    before(
        _CALL_COMPILER,
        "return compiled_fn",
        """
        if entries := gm.graph.find_nodes(op="call_function", target=torch.amp._enter_autocast):
            if isinstance(getattr(inspect.unwrap(compiled_fn), "__self__", None), fx.GraphModule):
                devices = {entry.args[0] for entry in entries}

                def autocast_state():
                    torch.autocast_increment_nesting()
                    return torch.autocast_decrement_nesting(), [
                        (d, torch.is_autocast_enabled(d), torch.get_autocast_dtype(d))
                        for d in devices
                    ]

                @functools.wraps(compiled_fn)
                def compiled_fn(*args, run=compiled_fn):
                    depth, settings = autocast_state()
                    try:
                        return run(*args)
                    except BaseException:
                        while acts(autocast_state()[0] > depth):
                            torch.autocast_decrement_nesting()
                            torch.clear_autocast_cache()
                            for device, enabled, dtype in settings:
                                torch.set_autocast_enabled(device, enabled)
                                torch.set_autocast_dtype(device, dtype)
                        raise
        """,
    ),
)

fix(
    "generator_escapes",
    """A frame from which a generator escapes, by a return or at a graph break, runs in eager mode,
    so that the generator is not drained into a plain iterator. `fullgraph=True` is as before.""",
    needs("torch/_dynamo/exc.py:unimplemented", "gb_type"),
    add(
        _GENERATOR,
        """
        def refuse_to_escape(self, tx):
            if acts(not tx.one_graph and not tx.error_on_graph_break):
                unimplemented(
                    gb_type="Generator escapes from compiled code",
                    context=str(self),
                    explanation="Dynamo cannot rebuild a generator.",
                    hints=[],
                    skip_frame=True,
                )
        """,
    ),
    first(f"{_GENERATOR}.reconstruct", "self.refuse_to_escape(codegen.tx)"),
    before(
        f"{_CONVERT}:InstructionTranslator.replace_tos_if_return_is_generator",
        "self.stack[-1] = ListIteratorVariable(",
        "tos.refuse_to_escape(self)",
    ),
    declines=True,
)
