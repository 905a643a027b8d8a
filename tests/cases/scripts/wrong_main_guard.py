import argparse
import sys
import torch

def main():
    size = argparse.ArgumentParser().parse_args() and 4
    f = lambda x: x.sigmoid()
    x = torch.rand(size)
    assert torch.allclose(torch.compile(f, backend="eager")(x), f(x))
    return 0

if __name__ == "__main__":
    sys.exit(main())
