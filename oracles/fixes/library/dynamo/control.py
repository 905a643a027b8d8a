"""Fixes for how Dynamo runs generators, exceptions and contexts, and prints graphs.

torch 2.9 to 2.16.
"""

from oracles.fixes.fix import add, after, before, first, fix, needs, one_of, replace, unless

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

fix(
    "generator_return_value",
    "`yield from` gives the value that the inner generator returns.",
    replace(
        f"{_CONVERT}:InliningGeneratorInstructionTranslator.SEND",
        "self.push(ConstantVariable.create(ex.value))",
        """
        traced = acts(isinstance(ex.value, VariableTracker))
        self.push(ex.value if traced else ConstantVariable.create(ex.value))
        """,
    ),
)

fix(
    "generator_abandoned_finally",
    "A generator that is dropped inside a `try` or `with` block is closed when the frame returns.",
    unless("torch/_dynamo/output_graph.py:OutputGraph.close_local_generators"),
    needs(f"{_GENERATOR}.__init__", "InliningGeneratorInstructionTranslator"),
    after(
        f"{_GENERATOR}.__init__",
        "self.inline_tracer = inline_tracer",
        'vars(inline_tracer.output).setdefault("generators", []).append(self)',
    ),
    first(
        f"{_CONVERT}:InstructionTranslator._return",
        """
        for generator in list(getattr(self.output, "generators", ())):
            tracer = generator.inline_tracer
            entry = tracer.instruction_pointer and tracer.current_instruction.exn_tab_entry
            if tracer.generator_exhausted or not entry or entry.target.opname != "PUSH_EXC_INFO":
                continue
            effects, alive = self.output.side_effects, []
            roots = [var for var in effects._get_modified_vars() if var.source]
            stored = list(effects.store_attr_mutations.values())
            VariableTracker.visit(alive.append, [self.stack, roots, stored])
            if acts(all(var is not generator for var in alive)):
                generator.call_method(self, "close", [], {})
        """,
    ),
)

fix(
    "throw_into_finished_generator",
    "`throw` on a finished generator raises the exception that was thrown in.",
    before(
        f"{_GENERATOR}.gen_send_ex2",
        "if self._frame_state_finished()",
        """
        if acts(exc and self._frame_state_finished()):
            thrown = tracer.exn_vt_stack.get_raised_exception()
            raise get_dynamo_observed_exception(thrown.python_type())
        """,
    ),
)

fix(
    "stop_iteration_subclass_escapes_loop",
    "A subclass of `StopIteration` that an iterator raises ends the iteration.",
    first(
        "torch/_dynamo/exc.py:get_dynamo_observed_exception",
        """
        if isinstance(exc_type, type) and exc_type is not StopIteration:
            if acts(issubclass(exc_type, StopIteration)):
                return ObservedUserStopIteration
        """,
    ),
)

_CONVERT_STOP = """
raised = tracer.exn_vt_stack.{}().exc_type
if acts(issubclass(raised, StopIteration) and raised is not StopIteration):
    raise_observed_exception(RuntimeError, tx, args=["generator raised StopIteration"])
"""

fix(
    "stop_iteration_subclass_in_generator",
    "A subclass of `StopIteration` that leaves a generator becomes a `RuntimeError`.",
    needs("torch/_dynamo/exc.py:unimplemented", "gb_type"),
    replace(
        f"{_CONVERT}:InstructionTranslatorBase.STOPITERATION_ERROR",
        "val.exc_type is StopIteration",
        "val.exc_type is StopIteration or acts(issubclass(val.exc_type, StopIteration))",
    ),
    one_of(  # Python 3.11 has no such instruction
        after(
            f"{_GENERATOR}.gen_send_ex2",
            "tracer.frame_state = FrameState.FRAME_CLEARED",
            _CONVERT_STOP.format("get_raised_exception"),
        ),
        after(
            f"{_GENERATOR}.next_variable",
            "tracer.generator_exhausted = True",
            _CONVERT_STOP.format("get_current_exception"),
        ),
    ),
)

fix(
    "unpack_drains_iterator",
    "Unpacking an iterator reads at most one item more than there are targets.",
    before(
        f"{_CONVERT}:InstructionTranslatorBase.UNPACK_SEQUENCE",
        "val = unpack_iterable(self, seq)",
        """
        if isinstance(seq, (variables.IteratorVariable, LocalGeneratorObjectVariable)):
            from .variables.object_protocol import pyiter_next

            items = []
            try:
                while len(items) <= inst.argval:
                    items.append(pyiter_next(self, seq))
                acts()
            except exc.ObservedUserStopIteration:
                exc.handle_observed_exception(self)
            seq = TupleVariable(items)
        """,
    ),
)

fix(
    "groupby_not_lazy",
    """`itertools.groupby` over an iterator, or with a Python function as its key, breaks the graph,
    so that it reads its input only on demand. `fullgraph=True` is as before.""",
    needs("torch/_dynamo/exc.py:unimplemented", "gb_type"),
    first(
        "torch/_dynamo/variables/iter.py:ItertoolsVariable.call_function",
        """
        if self.value is itertools.groupby and not tx.output.root_tx.one_graph:
            from .functions import BaseUserFunctionVariable, LocalGeneratorObjectVariable

            lazy = (IteratorVariable, LocalGeneratorObjectVariable, BaseUserFunctionVariable)
            if acts(any(isinstance(arg, lazy) for arg in (*args, *kwargs.values()))):
                unimplemented(
                    gb_type="itertools.groupby with effects",
                    context=str(args),
                    explanation="Dynamo would build all groups at once.",
                    hints=[],
                )
        """,
    ),
    declines=True,
)

_UNPACK = f"{_CONVERT}:InstructionTranslatorBase.UNPACK_EX"
fix(
    "starred_target_is_tuple",
    "The starred target of an assignment gets a list.",
    replace(
        _UNPACK,
        "self.push(TupleVariable(vals_list))",
        """
        acts()
        self.push(ListVariable(vals_list, mutation_type=ValueMutationNew()))
        """,
    ),
)

fix(
    "starred_unpack_too_few",
    "An assignment with a starred target raises `ValueError` if there are too few values.",
    before(
        _UNPACK,
        "assert len(vals) >= prefix + suffix",
        """
        if acts(len(vals) < prefix + suffix):
            counts = f"expected at least {prefix + suffix}, got {len(vals)}"
            message = f"not enough values to unpack ({counts})"
            exc.raise_observed_exception(ValueError, self, args=[message])
        """,
    ),
    needs("torch/_dynamo/exc.py:unimplemented", "gb_type"),
)

_SWAP = "torch/_dynamo/variables/ctx_manager.py:RepararametrizeModuleContextVariable"
fix(
    "functional_call_loses_rebinding",
    "A buffer or parameter that a module rebinds under `functional_call` keeps its new value.",
    before(
        f"{_SWAP}.enter",
        "return self.cm_vt.enter(tx)",
        """
        tables = self.old_parameters_var, self.old_buffer_var
        self.entries = [(t, dict(t.items)) for t in tables if type(vars(t).get("items")) is dict]
        """,
    ),
    before(
        f"{_SWAP}.exit",
        "return x",
        """
        for table, old in self.entries if tx.output.is_root_tracer() else ():
            ids = [[id(v.unwrap()) for v in items.values()] for items in (old, table.items)]
            if acts(ids[0] != ids[1]):
                tx.output.side_effects.mutation(table)
        """,
    ),
)
