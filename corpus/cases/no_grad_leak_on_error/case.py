import contextlib

import torch

FUZZ = {"blame": "guards.error-under-mode"}


def scenario(compile, device):
    def factor(matrix):
        with torch.no_grad():
            return torch.linalg.cholesky(matrix)

    factor = compile(factor, backend="eager")

    def run():
        with contextlib.suppress(torch.linalg.LinAlgError):
            factor(-torch.eye(2))

    run()
