import torch


def scenario(compile, device):
    def fn(query, queue):
        return (query @ queue.clone()).sum()

    query = torch.ones(2, 2, device=device, requires_grad=True)
    queue = torch.arange(6.0, device=device).view(2, 3)
    loss = compile(fn)(query, queue)
    queue[:, 0] = 10
    loss.backward()
    return query.grad
