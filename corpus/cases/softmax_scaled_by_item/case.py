import torch


def scenario(compile, device):
    x = torch.ones(2, device=device)
    level = torch.tensor(0, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        return (x * level.item()).softmax(-1)

    def run():
        t = compile(fn, backend="inductor")(x, level)

    run()
