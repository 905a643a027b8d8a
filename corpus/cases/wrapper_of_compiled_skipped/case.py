import torch


def scenario(compile, device):
    teacher = torch.nn.Linear(2, 2, device=device)

    @torch.no_grad()
    @compile(backend="eager")
    def targets(x):
        return teacher(x)

    def loss(x):
        return (x - targets(x)).square().sum()

    x = torch.ones(2, device=device, requires_grad=True)
    compile(loss, backend="eager")(x).backward()
    return x.grad, teacher.weight.grad
