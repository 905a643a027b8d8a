import torch

assert torch.cuda.is_available()
rank = 0
net = torch.nn.Linear(4, 4).cuda()
x = torch.ones(2, 4).to(f"cuda:{rank}")
with torch.autocast("cuda"):
    y = torch.compile(lambda x: net(x).sigmoid(), backend="eager")(x)
with torch.cuda.amp.autocast(dtype=torch.bfloat16):
    assert net(x).dtype is torch.bfloat16
torch.cuda.synchronize()
assert y.is_cuda and y.dtype is torch.float16
