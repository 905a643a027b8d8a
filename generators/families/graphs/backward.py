"""What the caller does to get the gradients of a tensor graph, after each call."""

from generators.builder import Builder
from generators.model import Place

# Each result's gradient then arrives with other strides than the result has.
_ARRIVALS = {"plain": "{}", "expanded": "{}.sum()", "transposed": "{}.transpose(0, -1)"}


def backward_pass(
    b: Builder, results: list[str], leaves: dict[str, bool], keywords: str, *, may_wait: bool
) -> None:
    """Differentiate the results, and compare the gradients. `leaves` says which are layers.

    The keywords go to `backpropagate`. If it `may_wait`, the next call writes to nothing that this
    one has saved.
    """
    b.note("grad")
    b.note("backward")
    listed = ", ".join(map(b.variant("backward", _ARRIVALS, 0.25).format, results))
    # Under CUDA graphs, the next call of anything compiled overwrites what this one has saved.
    may_wait = may_wait and not b.has("replayed")
    with b.in_frame():  # compiled autograd takes no DTensor, and its setting fails eager flex
        compiled = (
            not b.draft.traits & {"replayed", "flex"}
            and not b.has("ranks")
            and b.maybe("backward.compiled", 0.12)
        )
    keywords += _compiled_autograd(b) if compiled else ""
    code = f"backpropagate({listed}{keywords})"
    if not has_selective_checkpoint(b) and b.maybe("backward.twice", 0.12):
        code = f"backpropagate({listed}{keywords}, retain_graph=True)\n{code}"
    elif may_wait and b.maybe("backward.late", 0.12):
        _after_the_next_call(b, listed, leaves, keywords)
        return
    if b.maybe("backward.gradients-kept", 0.25):  # the backward pass must not write to them
        given, (before, _, last) = b.name("seen"), code.rpartition("\n")
        b.emit(Place.AFTER, f"{before}\n{given} = {last}".lstrip(), given, writes=tuple(leaves))
        b.show(given)
    else:
        b.emit(Place.AFTER, code, writes=tuple(leaves))
    # Under CUDA graphs, a gradient that stays must be in a tensor that was made beforehand.
    keeps = not b.has("replayed") and b.maybe("backward.accumulated", 0.15)
    for name, is_layer in leaves.items():
        if keeps:
            weights = f"{name}.parameters()" if is_layer else f"[{name}]"
            copies = f"[leaf.grad.clone() for leaf in {weights} if leaf.grad is not None]"
            b.observe(copies, place=Place.AFTER)
        else:
            _take_gradient(b, name, is_layer)


def has_selective_checkpoint(b: Builder) -> bool:
    """Eager mode refuses it a second backward pass, and in newer releases saved-tensor hooks."""
    return any("selective_checkpoint" in step.code for step in b.draft.steps)


def _compiled_autograd(b: Builder) -> str:
    """The keyword of `backpropagate` by which autograd's own nodes are compiled too."""
    name = b.name("backward")
    b.emit(Place.SETUP, "torch._dynamo.config.compiled_autograd = True")
    made = f'compile(torch.autograd.backward, backend="{b.frame.backend}")'
    b.emit(Place.SETUP, f"{name} = {made}", name)
    if b.maybe("backward.compiled-alone", 0.5):  # each operator then has a node of its own
        entry = b.name("entry")
        code = f"def {entry}(*args):\n    return torch.compiler.disable(fn)(*args)"
        b.emit(Place.ENTRY, code, entry)
        b.note("breaks")
    return f", run={name}"


def _after_the_next_call(b: Builder, listed: str, leaves: dict[str, bool], keywords: str) -> None:
    """Two forward passes are alive at once, as with several views of a batch or in a pipeline."""
    waiting, grads = b.name("waiting"), b.name("grad")
    tensors = ", ".join(f"*{n}.parameters()" if is_layer else n for n, is_layer in leaves.items())
    b.emit(Place.SETUP, f"{waiting} = [([], [])]", waiting)
    lines = [
        f"{waiting}.append(([{listed}], [{tensors}]))",
        f"earlier, leaves = {waiting}.pop(0)",
        f"backpropagate(*earlier{keywords})",
        f"{grads} = [leaf.grad.clone() for leaf in leaves if leaf.grad is not None]",
    ]
    b.emit(Place.AFTER, "\n".join(lines), grads)
    b.show(grads)


def _take_gradient(b: Builder, name: str, is_layer: bool) -> None:
    """Take it away too, or those of the calls would add up."""
    grad = b.name("grad")
    code = f"{grad}, {name}.grad = {name}.grad, None"
    if is_layer:
        code = f"{grad} = [weight.grad for weight in {name}.parameters()]\n{name}.zero_grad()"
    b.emit(Place.AFTER, code, grad)
    b.show(grad)
