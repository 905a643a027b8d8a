import torch


def scenario(compile, device):
    def fn(query, queue):
        return (query @ queue.clone()).sum()

    query = torch.ones(2, 2, device=device, requires_grad=True)
    queue = torch.arange(4.0, device=device).view(2, 2)
    loss = compile(fn)(query, queue)
    queue.data.mul_(0.5)
    loss.backward()
    return query.grad
