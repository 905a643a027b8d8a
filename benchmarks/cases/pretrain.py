"""Trains GPT-2 124M or a Llama of 1.2B under bf16 autocast, or has the Llama generate. Needs a GPU."""

import argparse
import json
import os

import torch
import transformers

parser = argparse.ArgumentParser()
parser.add_argument("job", choices=("gpt2", "llama", "generate"))
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--deterministic", action="store_true")
args = parser.parse_args()

if args.deterministic:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
torch.manual_seed(0)
with torch.device("cuda"):
    if args.job == "gpt2":
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))
    else:
        sizes = dict(hidden_size=2048, intermediate_size=8192, num_attention_heads=32)
        config = transformers.LlamaConfig(num_hidden_layers=16, eos_token_id=None, **sizes)
        model = transformers.LlamaForCausalLM(config)

if args.job == "generate":
    model = model.bfloat16().eval()
    model.generation_config.cache_implementation = "static"
    # With that, `generate` compiles each step after the first, in the mode reduce-overhead.
    ids = torch.randint(1, 32000, (1, 16), device="cuda")
    tokens = model.generate(ids, max_new_tokens=args.steps, do_sample=False, pad_token_id=0)
    digest = int(tokens.sum())
else:
    optimizer, compiled = torch.optim.AdamW(model.parameters(), 1e-4), torch.compile(model)
    for step in range(args.steps):
        ids = torch.randint(0, 32000, (4, 512), device="cuda")
        with torch.autocast("cuda", torch.bfloat16):
            loss = compiled(input_ids=ids, labels=ids, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    digest = sum(int(weight.detach().view(torch.int32).sum()) for weight in model.parameters())
print(json.dumps({"peak": torch.cuda.max_memory_allocated() / 2**30, "digest": digest}))
