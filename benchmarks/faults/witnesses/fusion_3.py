import torch


def scenario(compile, device):
    def fn(state, update):
        state.copy_(state.flip(0) + update)

    state = torch.randn(3000, device=device)
    compile(fn)(state, torch.randn(3000, device=device))
    return state
