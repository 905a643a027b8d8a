import math

import pytest
import torch

from generators.layouts import layouts


@pytest.mark.parametrize("shape", [(5,), (3, 4), (2, 3, 4), (2, 3, 4, 5)])
def test_a_layout_changes_only_where_the_elements_lie(shape):
    plain = torch.arange(math.prod(shape)).view(shape)
    for name, source in layouts(shape).items():
        laid_out = eval(f"plain{source}")
        assert laid_out.shape == shape
        assert torch.equal(laid_out, plain) == (name != "expanded")
        assert (laid_out.stride(), laid_out.storage_offset()) != (plain.stride(), 0), name
