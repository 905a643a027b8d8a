"""Fixes for DTensors and collectives under torch.compile. torch 2.11 to 2.16."""

from oracles.fixes.fix import after, before, fix

_METADATA = (
    "torch/_functorch/_aot_autograd/collect_metadata_analysis.py"
    ":run_functionalized_fw_and_collect_metadata"
)

fix(
    "dtensor_output_loses_strides",
    "Inductor counts the outputs that the user sees after subclasses are taken apart.",
    after(
        "torch/_inductor/compile_fx.py:compile_fx_forward",
        "orig_output_end_idx = original_output_start_index + num_orig_model_outputs",
        """
        if context is not None and context.fw_metadata:
            end = original_output_start_index + context.fw_metadata.num_outputs
            if acts(orig_output_end_idx < end <= num_model_outputs):
                orig_output_end_idx = end
        """,
    ),
)

fix(
    "dtensor_mesh_has_no_size",
    "A device mesh takes up none of the memory budget for activations.",
    before(
        "torch/_functorch/partitioners.py:_size_of",
        "if config.unsafe_treat_script_objects_as_zero_size:",
        """
        if acts(type(getattr(val, "real_obj", None)).__name__ == "DeviceMesh"):
            return 0
        """,
    ),
)

fix(
    "dtensor_returned_slice_as_strided",
    "A DTensor that is a view of an unwritten input comes from the graph, and is not rebuilt.",
    before(
        _METADATA,
        "out_info = OutputAliasInfo(",
        """
        if type(o).__name__ == "DTensor" and output_type is OutputType.alias_of_input:
            source = input_info[base_idx]
            if acts(not (source.mutates_data or source.mutates_metadata)):
                output_type, base_idx = OutputType.non_alias, None
        """,
    ),
)

_SHARD = """
    def shard(t):
        local = getattr(t, "_local_tensor", t)
        is_dense = isinstance(local, Tensor) and local.layout == torch.strided
        return StorageWeakRef(local.untyped_storage()) if is_dense else None

    declined = torch._subclasses.fake_tensor.UnsupportedFakeTensorException
    """

fix(
    "dtensor_view_of_written_input_copied",
    "A graph runs in eager mode if only a DTensor's shard shows that it returns a written view.",
    before(
        _METADATA,
        "out_info = OutputAliasInfo(",
        _SHARD
        + """
    for argument, info in zip(flat_f_args, input_info):
        if info.mutates_data and "DTensor" in (type(o).__name__, type(argument).__name__):
            if acts(output_type is OutputType.non_alias and shard(o) == shard(argument)):
                raise declined("it returns a view of a written shard")
    """,
    ),
    declines=True,
)

fix(
    "dtensor_and_its_shard_unrelated",
    "A graph runs in eager mode if it takes a DTensor and its shard, and writes to either.",
    before(
        _METADATA,
        "inp_storage_refs = {",
        _SHARD
        + """
    for written, info in zip(flat_args, input_info):
        for other in flat_args if info.mutates_data else ():
            if [type(t).__name__ for t in (written, other)].count("DTensor") == 1:
                if acts(shard(written) == shard(other)):
                    raise declined("it writes to a shard that it also takes as a DTensor")
    """,
    ),
    declines=True,
)
