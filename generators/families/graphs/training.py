"""A step of training: a small model, a loss, the backward pass and an optimizer."""

from generators.builder import Builder
from generators.features import statement
from generators.model import Place

# A large `eps`, since these divide by the size of a gradient, which may be all rounding.
_OPTIMIZERS = {
    "sgd": (
        "SGD",
        "",
        "momentum=0.5",
        "momentum=0.5, nesterov=True",
        "momentum=0.5, dampening=0.25",
    ),
    "adam": ("Adam", "eps=0.25", "eps=0.25, amsgrad=True", "eps=0.25, betas=(0.5, 0.75)"),
    "adamw": ("AdamW", "eps=0.25", "eps=0.25, amsgrad=True"),
    "rmsprop": ("RMSprop", "eps=0.25", "eps=0.25, centered=True", "eps=0.25, momentum=0.5"),
    "adagrad": ("Adagrad", "eps=0.25", "eps=0.25, lr_decay=0.25"),
    "adamax": ("Adamax", "eps=0.25"),
    "nadam": ("NAdam", "eps=0.25"),
    "radam": ("RAdam", "eps=0.25", "eps=0.25, betas=(0.5, 0.75)"),
    "adadelta": ("Adadelta", "eps=0.25"),
    "asgd": ("ASGD", "t0=1", "lambd=0.25"),
}
# All are smooth, so that the rounding of one step cannot flip a gradient of the next.
_MIDDLE = ("nn.Tanh()", "nn.GELU()", "nn.SiLU()", "nn.LayerNorm(4, eps=0.25)", "nn.Softplus()")
_CLIPPING = {"none": "", "norm": "clip_grad_norm_", "value": "clip_grad_value_"}
_LOSSES = ("F.mse_loss({}, {})", "F.cross_entropy({}, {}.softmax(-1))", "({} * {}).mean()")


@statement("tensors", 0)
def training_step(b: Builder) -> None:
    """All of it is in the compiled function, where Dynamo breaks the graph around the backward."""
    model, optimizer, x, y, loss = map(b.name, ("model", "optimizer", "x", "x", "loss"))
    layers = f"nn.Sequential(nn.Linear(5, 4), {b.pick(*_MIDDLE)}, nn.Linear(4, 3))"
    b.emit(Place.SETUP, f"{model} = with_weights({layers}, {b.pick(*range(99))}, device)", model)
    kind, *settings = b.variant("optimizer", _OPTIMIZERS, 0.8)
    keywords = ["lr=0.125", b.pick(*settings)]
    for name, keyword in {"decay": "weight_decay=0.25", "maximize": "maximize=True"}.items():
        keywords.append(keyword * b.maybe(f"optimizer.{name}", 0.3))
    keywords.append(f"foreach={b.maybe('optimizer.foreach', 0.5)}")
    weights = f"{model}.parameters()"
    if b.maybe("optimizer.groups", 0.3):
        weights = f"[dict(params={model}[0].parameters(), lr=0.25), dict(params={model}[2].weight)]"
    made = f"torch.optim.{kind}({weights}, {', '.join(filter(None, keywords))})"
    b.emit(Place.SETUP, f"{optimizer} = {made}", optimizer)
    for call in range(1, b.frame.calls) if b.maybe("optimizer.schedule", 0.4) else ():
        b.change(call, f'{optimizer}.param_groups[0]["lr"] *= 0.75', optimizer, model)
    for seed, (name, shape) in enumerate({x: (6, 5), y: (6, 3)}.items()):
        b.emit(Place.ARGUMENT, f"{name} = small_values({shape}, {seed}, device) / 4", name)
    forward = f"{loss} = {b.pick(*_LOSSES).format(f'{model}({x})', y)}"
    clear = f"{model}.zero_grad({'set_to_none=False' * b.maybe('optimizer.kept-gradients', 0.3)})"
    lines = [clear, forward, f"{loss}.backward()", f"{optimizer}.step()"]
    if clipping := b.variant("optimizer.clipping", _CLIPPING, 0.4):
        lines.insert(-1, f"nn.utils.{clipping}({model}.parameters(), 0.125)")
    b.emit(Place.BODY, "\n".join(lines), loss, writes=(model,))
    b.observe(f"{loss}.detach()")
    b.observe(f"[weight.detach().clone() for weight in {model}.parameters()]", place=Place.AFTER)
    for trait in ("graph", "grad", "backward", "inexact", "breaks"):
        b.note(trait)
