import torch

@torch.compile(backend="eager", fullgraph=True)
def update(state, x):
    state["total"] += x.sigmoid()

update({"total": torch.zeros(3)}, torch.ones(3))
