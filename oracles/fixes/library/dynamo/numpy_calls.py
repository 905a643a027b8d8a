"""Fixes for NumPy code, which Dynamo runs on tensors by `torch._numpy`. torch 2.9 to 2.16."""

from oracles.fixes.fix import add, after, before, first, fix, needs, one_of, replace

_VARIABLES = "torch/_dynamo/variables"
_TENSOR = f"{_VARIABLES}/tensor.py:TensorVariable"
_ARRAY = "torch/_numpy/_ndarray.py"
_FUNCTIONS = "torch/_numpy/_funcs_impl.py"
_REDUCTIONS = "torch/_numpy/_reductions_impl.py"

fix(
    "numpy_reverses_wrong_axis",
    """A slice with a negative step flips the axis that it indexes, also after `...`, `None` or a
    mask, and its bounds are mirrored with the array.""",
    add(
        _ARRAY,
        """
        def _axes_indexed(part):
            if part is None or part is Ellipsis or isinstance(part, bool):
                return 0
            part = _util.ndarrays_to_tensors(part)
            return part.ndim if isinstance(part, torch.Tensor) and part.dtype == torch.bool else 1
        """,
    ),
    before(
        f"{_ARRAY}:ndarray.__getitem__",
        "if isinstance(index, Sequence)",
        """
        parts, axis = list(index) if isinstance(index, tuple) else [index], 0
        for place, part in enumerate(parts):
            if isinstance(part, slice) and part.step is not None and part.step < 0:
                if axis != place or part.start is not None or part.stop is not None:
                    acts()
                    bounds = [None if b is None else -1 - b for b in (part.start, part.stop)]
                    parts[place] = slice(*bounds, -part.step)
                    tensor, index = tensor.flip(axis), tuple(parts)
            if part is Ellipsis:
                axis += tensor.ndim - sum(_axes_indexed(other) for other in parts)
            axis += _axes_indexed(part)
        """,
    ),
)

fix(
    "numpy_integers_index_as_tuple",
    """A list of NumPy integers that indexes a tensor becomes one index tensor. As a list of 0-d
    tensors it would be taken for a tuple.""",
    add(
        _TENSOR,
        """
        def join_numpy_integers(self, tx, key):
            from .builder import wrap_fx_proxy

            if isinstance(self, NumpyNdarrayVariable):
                return key
            if isinstance(key, variables.TupleVariable):
                items = [self.join_numpy_integers(tx, item) for item in key.items]
                same = all(new is old for new, old in zip(items, key.items))
                return key if same else variables.TupleVariable(items)
            if not isinstance(key, variables.ListVariable):
                return key
            scalars = [item for item in key.items if isinstance(item, NumpyNdarrayVariable)]
            others = [item for item in key.items if not isinstance(item, NumpyNdarrayVariable)]
            integers = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
            if not scalars or any(item.ndim or item.dtype not in integers for item in scalars):
                return key
            if not acts(all(item.python_type() is int for item in others)):
                return key
            call = torch._refs.tensor, (key.as_proxy(),), {"dtype": torch.int64}
            return wrap_fx_proxy(tx, tx.output.create_proxy("call_function", *call))
        """,
    ),
    first(
        f"{_VARIABLES}/builtin.py:BuiltinVariable._handle_insert_op_in_graph",
        """
        if self.fn is operator.getitem and len(args) == 2 and isinstance(args[0], TensorVariable):
            args = [args[0], args[0].join_numpy_integers(tx, args[1])]
        """,
    ),
    first(f"{_TENSOR}.method___setitem__", "key = self.join_numpy_integers(tx, key)"),
    first(
        f"{_TENSOR}.method___getitem__", "args = (self.join_numpy_integers(tx, args[0]), *args[1:])"
    ),
    needs(f"{_TENSOR}.method___setitem__", "self, tx"),
)

fix(
    "numpy_index_list_of_scalars",
    "NumPy integers in a list that indexes an array are stacked, so that their data is not read.",
    before(
        f"{_ARRAY}:_numpy_compatible_indexing",
        "return tuple(converted)",
        """
        for place, part in enumerate(converted):
            if isinstance(part, list) and any(isinstance(item, torch.Tensor) for item in part):
                acts()
                stacked = torch.stack([torch.as_tensor(item) for item in part])
                converted[place] = _upcast_int_indices(stacked)
        """,
    ),
)

fix(
    "numpy_cumsum_keeps_dtype",
    "`np.cumsum` and `np.cumprod` accumulate booleans and small integers in 64 bits.",
    *(
        first(
            f"{_REDUCTIONS}:{function}",
            """
            narrow = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32)
            if dtype is None and a.dtype in narrow:
                acts()
                dtype = _dtypes_impl.default_dtypes().int_dtype
            """,
        )
        for function in ["cumsum", "cumprod"]
    ),
)

fix(
    "numpy_dot_is_matmul",
    "`np.dot` puts the leading axes of its second operand after those of the first.",
    replace(
        f"{_FUNCTIONS}:dot",
        "result = torch.matmul(a, b)",
        """
        if a.ndim > 1 and b.ndim > 2:
            acts()
            result = torch.tensordot(a, b, ([a.ndim - 1], [b.ndim - 2]))
        else:
            result = torch.matmul(a, b)
        """,
    ),
)

fix(
    "numpy_fix_rounds",
    "`np.fix` rounds towards zero.",
    after(
        f"{_VARIABLES}/misc.py:NumpyVariable.call_function",
        "func = get_np_to_tnp_map()",
        """
        if func is torch._numpy.fix and args:
            is_array = isinstance(args[0], variables.TensorVariable)
            if acts(not is_array or args[0].dtype.is_floating_point):
                func = torch._numpy.trunc
        """,
    ),
)

fix(
    "numpy_integer_quotient_float32",
    "Dividing integer arrays gives float64, as do `copysign` and `arctan2` of wide integers.",
    before(
        "torch/_numpy/_ufuncs.py:deco_binary_ufunc.wrapped",
        "result = torch_func(x1, x2)",
        """
        divides = torch_func.__name__ in ("divide", "true_divide")
        if divides or torch_func.__name__ in ("copysign", "arctan2"):
            dtypes = [x.dtype for x in (x1, x2) if isinstance(x, torch.Tensor)]
            if not any(kind.is_floating_point or kind.is_complex for kind in dtypes):
                if divides or any(kind.itemsize > 2 for kind in dtypes):
                    acts()
                    x1, x2 = (
                        _util.cast_int_to_float(x) if isinstance(x, torch.Tensor) else x
                        for x in (x1, x2)
                    )
        """,
    ),
)

fix(
    "numpy_median_extra_dimension",
    "One median, quantile or percentile of a whole array is a scalar.",
    one_of(
        before(
            f"{_REDUCTIONS}:quantile",
            "if axis is None and (keepdims or q_shape)",
            """
            if axis is None and not keepdims and not q_shape:
                acts()
                result = result.reshape(())
            """,
        ),
        replace(
            f"{_REDUCTIONS}:quantile",
            "q = q.flatten()",
            """
            if q.ndim == 0:
                acts()
            else:
                q = q.flatten()
            """,
        ),
    ),
)

fix(
    "numpy_split_count_changes",
    "`np.split` and its relatives specialize on a number of parts that has become dynamic.",
    first(
        f"{_FUNCTIONS}:_split_helper",
        """
        if isinstance(indices_or_sections, torch.SymInt):
            acts()
            indices_or_sections = int(indices_or_sections)
        """,
    ),
)

fix(
    "numpy_where_promotes_like_torch",
    "`np.where` gives float64 for a Python float beside another number or an integer array.",
    before(
        f"{_FUNCTIONS}:where",
        "result = torch.where(condition, x, y)",
        """
        if any(isinstance(v, (float, torch.SymFloat)) for v in (x, y)) and not any(
            v.is_floating_point() or v.is_complex() if torch.is_tensor(v) else type(v) is complex
            for v in (x, y)
        ):
            acts()
            dtype = _dtypes_impl.default_dtypes().float_dtype
            x, y = (
                v.to(dtype) if torch.is_tensor(v) else torch.scalar_tensor(v, dtype=dtype)
                for v in (x, y)
            )
        """,
    ),
)

fix(
    "numpy_argument_in_inference_mode",
    "Guards convert a NumPy argument with inference mode off, as the trace did.",
    first(
        "torch/_dynamo/guards.py:from_numpy",
        """
        if acts(torch.is_inference_mode_enabled() and isinstance(a, (np.generic, np.ndarray))):
            with torch.inference_mode(False):
                return from_numpy(a)
        """,
    ),
)

fix(
    "numpy_scalar_picks_tensor_overload",
    """A NumPy scalar breaks the graph at `scatter` and `_foreach_addc*`, where the 0-d tensor that
    stands for it would select another overload.""",
    needs("torch/_dynamo/exc.py:unimplemented", "gb_type"),
    add(
        f"{_VARIABLES}/tensor.py",
        """
        def refuse_numpy_scalars(name, args, kwargs):
            if name.rstrip("_") in ("scatter", "_foreach_addcdiv", "_foreach_addcmul"):
                values = (*args, *kwargs.values())
                if acts(any(isinstance(v, NumpyNdarrayVariable) and v.ndim == 0 for v in values)):
                    unimplemented(
                        gb_type="NumPy scalar selects an overload",
                        context=name,
                        explanation="Dynamo would pass the scalar as a tensor.",
                        hints=["Convert it to a Python number."],
                    )
        """,
    ),
    first(f"{_TENSOR}.call_method", "refuse_numpy_scalars(name, args, kwargs)"),
    first(
        f"{_VARIABLES}/torch.py:TorchInGraphFunctionVariable.call_function",
        """
        from .tensor import refuse_numpy_scalars

        refuse_numpy_scalars(getattr(self.value, "__name__", ""), args, kwargs)
        """,
    ),
    declines=True,
)
