"""Three optimizer steps of a tiny configuration of a real architecture."""

import argparse

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("architecture")
parser.add_argument("--layers", type=int, default=2)
parser.add_argument("--bf16", action="store_true")
args = parser.parse_args()
device = "cuda" if torch.cuda.is_available() else "cpu"


class Residual(nn.Sequential):
    def forward(self, x):
        return F.relu(x + super().forward(x))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.GroupNorm(2, 8), nn.Mish())
        self.middle = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.LeakyReLU(0.2))
        self.up = nn.Upsample(scale_factor=2, mode="bilinear")
        self.head = nn.Conv2d(11, 5, 1)

    def forward(self, x):
        return self.head(torch.cat([x, self.up(self.middle(self.down(x)))], 1)).mean((2, 3))


def from_transformers(kind, head, **sizes):
    import transformers

    config = transformers.AutoConfig.for_model(kind, **sizes)
    return getattr(transformers, f"AutoModelFor{head}").from_config(config)


def build(name, n):
    text = dict(vocab_size=64, hidden_size=32, num_attention_heads=4, num_hidden_layers=n)
    wide = dict(intermediate_size=64, **text)
    if name == "llama":
        return from_transformers(name, "CausalLM", num_key_value_heads=2, **wide)
    if name == "gpt2":
        return from_transformers(name, "CausalLM", bos_token_id=0, eos_token_id=0, **text)
    if name == "bert":
        return from_transformers(name, "MaskedLM", **wide)
    if name == "t5":
        sizes = dict(vocab_size=64, d_model=32, d_kv=8, d_ff=64, num_heads=4, num_layers=n // 2)
        return from_transformers(name, "Seq2SeqLM", decoder_start_token_id=0, **sizes)
    if name == "vit":
        sizes = dict(image_size=8, patch_size=4, num_labels=5, **wide)
        return from_transformers(name, "ImageClassification", **sizes)
    if name == "convnext":
        sizes = dict(patch_size=2, num_stages=2, hidden_sizes=[8, 16], depths=[1, 1], num_labels=5)
        return from_transformers(name, "ImageClassification", layer_scale_init_value=1.0, **sizes)
    if name == "resnet":
        def unit():
            return nn.Conv2d(8, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8)

        blocks = [Residual(*unit(), nn.ReLU(inplace=True), *unit()) for _ in range(n)]
        stem = nn.Conv2d(3, 8, 3), nn.MaxPool2d(2)
        return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5))
    if name == "mobilenet":
        depthwise = nn.Conv2d(8, 8, 3, groups=8), nn.BatchNorm2d(8), nn.Hardswish()
        head = nn.Conv2d(8, 4, 1), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(16, 5)
        return nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU6(), *depthwise, *head)
    if name == "encoder":
        layer = nn.TransformerEncoderLayer(32, 4, 64, 0.0, "gelu", batch_first=True)
        body = nn.TransformerEncoder(layer, n)
        return nn.Sequential(nn.Flatten(2), nn.Linear(64, 32), body, nn.Flatten(), nn.Linear(96, 5))
    if name == "unet":
        return UNet()
    import transformers

    return transformers.AutoModelForCausalLM.from_pretrained(name)


model = build(args.architecture, args.layers).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
compiled = torch.compile(model)
for step in range(3):
    tokens = torch.randint(1, 64, (2, 8), device=device)
    images, labels = torch.randn(4, 3, 8, 8, device=device), torch.randint(5, (4,), device=device)
    with torch.autocast(device, torch.bfloat16, enabled=args.bf16):
        if not hasattr(model, "config"):
            loss = F.cross_entropy(compiled(images), labels)
        elif model.main_input_name == "input_ids":
            loss = compiled(input_ids=tokens, labels=tokens).loss
        else:
            loss = compiled(pixel_values=images, labels=labels).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
