"""The configs that survive pruning are remembered, and reused when the caller is recompiled."""

from typing import Any

from torch._dynamo.variables.functions import DynamoTritonHOPifier

stock_call = DynamoTritonHOPifier.call_user_defined_fn
stock_unpack = DynamoTritonHOPifier.maybe_unpack_configs


def call_user_defined_fn(self: Any, fn: Any, args: Any, kwargs: Any, tx: Any, variable: Any) -> Any:
    self.tuner = variable.kernel
    return stock_call(self, fn, args, kwargs, tx, variable)


def maybe_unpack_configs(self: Any, configs: Any, tx: Any) -> Any:
    return vars(self.tuner).setdefault("survivors", stock_unpack(self, configs, tx))


DynamoTritonHOPifier.call_user_defined_fn = call_user_defined_fn
DynamoTritonHOPifier.maybe_unpack_configs = maybe_unpack_configs
