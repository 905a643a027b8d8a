"""Fixes for tensor subclasses in Dynamo and AOTAutograd. torch 2.11 to 2.16."""

from oracles.fixes.fix import after, before, first, fix, needs, one_of, replace, unless

_AOT = "torch/_functorch/_aot_autograd"
_PARTITION = [
    f"{_AOT}/graph_compile.py:{name}"
    for name in ("_partition_joint_graph_into_fw_bw", "_aot_stage2a_partition")
]

_COUNT_WRITTEN = """
    missed = len(mutated_inp_runtime_indices) - inner_meta.num_mutated_inp_runtime_indices
    if acts(missed):
        inner_meta.num_mutated_inp_runtime_indices += missed
        inner_meta.num_forward_returns += missed
        inner_meta.num_forward += missed
    """
fix(
    "subclass_write_shifts_saved_tensors",
    "The new value of a written subclass input is a forward output in the inner metadata too.",
    one_of(
        *(
            after(place, "+ inner_meta.num_outputs_rng_offset + num_tokens", _COUNT_WRITTEN)
            for place in _PARTITION
        )
    ),
)

_COUNT_PARTS = """
    if fw_metadata.subclass_inp_meta:
        written = fw_metadata.num_mutated_inp_runtime_indices
        new_values = fw_metadata.subclass_fw_graph_out_meta[:written]
        parts = sum(getattr(value, "arg_count", 1) for value in new_values)
        if acts(parts != len(mutated_inp_runtime_indices)):
            mutated_inp_runtime_indices = range(parts)
    """
fix(
    "written_subclass_outputs_miscounted",
    "The forward outputs for a written subclass input are counted on its new value as traced.",
    before(
        f"{_AOT}/graph_capture_wrappers.py:aot_dispatch_subclass",
        "grad_inputs = wrapped_outs[1]",
        """
        if written := meta.num_mutated_inp_runtime_indices:
            traced = create_subclass_meta(wrapped_outs[0])
            sides = traced[:written], meta.subclass_fw_graph_out_meta[:written]
            new, old = ([getattr(value, "arg_count", 1) for value in side] for side in sides)
            if acts(new != old):
                meta.subclass_fw_graph_out_meta = traced
        """,
    ),
    one_of(
        *(
            after(place, "compute_inner_mutated_inp_indices_from_subclass_meta(", _COUNT_PARTS)
            for place in _PARTITION
        )
    ),
)

fix(
    "autograd_capture_compiles_subclass",
    "Dynamo does not compile a subclass's __torch_dispatch__ while compiled autograd captures.",
    before(
        "torch/_dynamo/compiled_autograd.py:AutogradCompilerInstance.begin_capture",
        "self.stack.enter_context(preserve_node_meta())",
        """
        from torch._C._dynamo.eval_frame import set_eval_frame

        if any(map(torch.utils._python_dispatch.is_traceable_wrapper_subclass, inputs)):
            handler = set_eval_frame(None)
            self.stack.callback(set_eval_frame, handler)
            acts(handler)
        """,
    ),
)

_OVERRIDE = "torch/_dynamo/variables/torch_function.py:TensorWithTFOverrideVariable"
fix(
    "subclass_attribute_under_mode_recurses",
    "Reading an attribute does not call a subclass's __torch_function__ while that is off.",
    one_of(
        *(
            before(
                f"{_OVERRIDE}.{method}",
                "get_fn = VariableTracker.build(",
                f"""
                if acts(not tx.symbolic_torch_function_state.torch_function_subclass_enabled):
                    return super().{method}(tx, name)
                """,
            )
            for method in ("tp_getattro_impl", "var_getattr")
        )
    ),
)

fix(
    "subclass_no_op_loses_identity",
    "A method of a tensor subclass that returns the tensor itself gives the same object.",
    needs("torch/_dynamo/variables/tensor.py:TensorVariable.synchronize_attributes"),
    replace(
        f"{_OVERRIDE}.call_method",
        "return dispatch_torch_function(tx, func_var, tf_args, kwargs)",
        """
        result = dispatch_torch_function(tx, func_var, tf_args, kwargs)
        handler = inspect.getattr_static(self.class_type, "__torch_function__")
        if handler is vars(torch.Tensor)["__torch_function__"] and type(result) is type(self):
            old, new = (v.proxy.node.meta.get("example_value") for v in (self, result))
            same_type = result.class_type is self.class_type and name != "as_subclass"
            if acts(old is new and same_type and result is not self):
                self.synchronize_attributes(tx)
                return self
        return result
        """,
    ),
)

_ALIAS_CHECK = f"{_AOT}/runtime_wrappers.py:_AnalyzeCustomOpInputOutputMode.__torch_dispatch__"
fix(
    "plain_subclass_fails_alias_check",
    "The first call's check of aliasing defers only to subclasses that have a __torch_dispatch__.",
    before(
        _ALIAS_CHECK,
        "if type(underlying_tensor) not in HANDLED_TYPES:",
        """
        if type(underlying_tensor) not in HANDLED_TYPES:
            if acts(type(underlying_tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__):
                continue
        """,
    ),
)

fix(
    "subclass_python_method",
    "A tensor method that is written in Python is called on a subclass, not read as a property.",
    unless("torch/_dynamo/utils.py:is_tensor_base_attr_getter", "hasattr("),
    before(
        f"{_OVERRIDE}.var_getattr",
        "get_fn = VariableTracker.build(",
        """
        if acts(inspect.isfunction(getattr(torch.Tensor, name))):
            return super().var_getattr(tx, name)
        """,
    ),
    first(
        "torch/_dynamo/variables/functions.py:UserFunctionVariable.call_function",
        """
        from .torch_function import TensorWithTFOverrideVariable

        if args and vars(torch.Tensor).get(self.fn.__name__) is self.fn:
            if not tx.symbolic_torch_function_state.torch_function_subclass_enabled:
                if acts(isinstance(args[0], TensorWithTFOverrideVariable)):
                    return args[0].call_method(tx, self.fn.__name__, args[1:], kwargs)
        """,
    ),
)
