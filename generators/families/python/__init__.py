"""The Python language as Dynamo traces it: calls, control flow, iteration and special methods."""
