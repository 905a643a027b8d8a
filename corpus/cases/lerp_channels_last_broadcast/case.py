import torch


def scenario(compile, device):
    images = torch.arange(48.0, device=device).view(2, 3, 2, 4)
    color = torch.ones(3, 1, 1, device=device)

    def fn(images, color):
        return images.lerp(color, 0.25)

    f = compile(fn, backend="inductor")
    return f(images.contiguous(memory_format=torch.channels_last), color)
