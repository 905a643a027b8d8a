"""A model that two ranks train together: replicated, sharded, or split inside its layers."""

from generators.builder import Builder
from generators.families.graphs.model import batches, blocks, pooled
from generators.families.ranks.collectives import rank_of
from generators.families.ranks.sharded import mesh_of
from generators.features import statement
from generators.model import Place

_OF_DDP = {
    "small-buckets": (0.7, "bucket_cap_mb=1"),  # Dynamo splits the graph between buckets
    "bucket-views": (0.3, "gradient_as_bucket_view=True"),
    "unused-parameters": (0.2, "find_unused_parameters=True"),
}
_OF_FSDP = {
    "kept-after-forward": (0.3, "reshard_after_forward=False"),
    "mixed-precision": (0.2, "mp_policy=MixedPrecisionPolicy(torch.float64, torch.float32)"),
}
_PLAN = '{"up": ColwiseParallel(), "down": RowwiseParallel()}'


def _keywords(b: Builder, group: str, table: dict[str, tuple[float, str]]) -> str:
    return "".join(
        f", {code}" for n, (share, code) in table.items() if b.maybe(f"{group}.{n}", share)
    )


@statement("ranks", 0)
def parallel_model(b: Builder) -> None:
    way = b.ranked("way", [("ddp", 4), ("fsdp", 4), ("tensor-parallel", 2)])[0]
    rank, width = rank_of(b), b.pick(32, 384, 384) if way == "ddp" else b.pick(16, 32)
    model = blocks(b, width)
    if b.maybe("parallel.compiled-blocks", 0.3 if way != "tensor-parallel" else 0):
        made = f'block.forward = compile(block.forward, backend="{b.frame.backend}")'
        b.emit(Place.SETUP, f"for block in {model}:\n    {made}", writes=(model,))
    if b.use(f"parallel.{way}"):
        b.emit(Place.SETUP, _spread(b, way, model), writes=(model,))
    sizes = [(b.pick(2, 3, 4), b.pick(6, 8, 9), width) for _ in range(b.frame.calls)]
    if not b.maybe("model.changing-sizes", 0.3):
        sizes = sizes[:1] * b.frame.calls
    x = batches(b, sizes, f" + 7 * {rank}" * (way != "tensor-parallel"))
    if b.maybe("parallel.computed-input", 0.4):
        x = f"{x} + {b.plain_tensor()}.float().sum().tanh()"
    result = pooled(b, f"{model}({x})")
    b.emit(Place.AFTER, f"{result}.square().mean().backward()", writes=(model,))
    weights = f"{model}.parameters()"
    b.observe(f"[weight.grad.clone() for weight in {weights}]", place=Place.AFTER)
    if b.maybe("parallel.optimizer", 0.5):
        step = f"torch.optim.SGD({weights}, lr=0.125).step()\n{model}.zero_grad()"
        b.emit(Place.AFTER, step, writes=(model,))
    for trait in ("grad", "backward", "breaks"):
        b.note(trait)


def _spread(b: Builder, way: str, model: str) -> str:
    if way == "ddp":
        return f"{model} = nn.parallel.DistributedDataParallel({model}{_keywords(b, way, _OF_DDP)})"
    if way == "fsdp":
        call = f"fully_shard(part, mesh={mesh_of(b)}{_keywords(b, way, _OF_FSDP)})"
        return f"for part in [*{model}, {model}]:\n    {call}"
    return f"for block in {model}:\n    parallelize_module(block, {mesh_of(b)}, {_PLAN})"
