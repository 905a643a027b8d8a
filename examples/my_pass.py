"""An Inductor pass that drops a needless `relu`, and wrongly takes `tanh` for never negative.

python -m fuzz --patch examples/my_pass.py --aim examples/my_pass.py --against stock --time 60s
"""

import torch
import torch._inductor.config
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files

aten = torch.ops.aten
NEVER_NEGATIVE = aten.abs.default, aten.exp.default, aten.sigmoid.default, aten.tanh.default


class DropRelu(CustomGraphPass):
    def __call__(self, graph):
        for node in graph.find_nodes(op="call_function", target=aten.relu.default):
            if node.args[0].target in NEVER_NEGATIVE:
                node.target = aten.clone.default

    def uuid(self):
        return get_hash_for_files((__file__,))


torch._inductor.config.post_grad_custom_post_pass = DropRelu()
