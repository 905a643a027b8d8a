import torch


class Block(torch.nn.Linear):
    @torch.compiler.nested_compile_region
    def forward(self, hidden, embedded):
        return super().forward(hidden).tanh() + embedded


def scenario(compile, device):
    embedding = torch.nn.Embedding(3, 4, device=device)
    blocks = torch.nn.ModuleList(Block(4, 4, device=device) for _ in range(3))

    def model(tokens):
        hidden = embedded = embedding(tokens)
        for block in blocks:
            hidden = block(hidden, embedded)
        return hidden

    return compile(model, backend="eager")(torch.arange(2, device=device))
