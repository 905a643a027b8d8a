import torch


@torch.compiler.nested_compile_region
def layer(hidden, embedding):
    return hidden * 2 + embedding


def scenario(compile, device):
    def fn(embedding):
        hidden = embedding
        for _ in range(2):
            hidden = layer(hidden, embedding)
        return hidden

    return compile(fn, backend="eager")(torch.arange(4.0, device=device))
