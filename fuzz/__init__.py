"""compile-fuzz: a differential fuzzer for `torch.compile`."""
