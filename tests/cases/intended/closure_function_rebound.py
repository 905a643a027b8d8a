"""Under the recursive dict tags, a function's defaults are taken as constant."""
import torch

torch._dynamo.config.use_recursive_dict_tags_for_guards = True  # the default up to 2.11
torch._dynamo.config.skip_guards_on_constant_func_defaults = False


def scenario(compile, device):
    def add(t, k=1):
        return t + k

    class Net(torch.nn.Module):
        def forward(self, x):
            return self.add(x)

    net = Net()
    net.add = add
    f = compile(lambda net, x: net(x), backend="eager", fullgraph=True)
    x = torch.arange(3.0, device=device)
    out = [f(net, x) for _ in range(3)]
    add.__defaults__ = (9,)
    return out + [f(net, x)]
