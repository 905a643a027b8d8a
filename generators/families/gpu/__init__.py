"""The paths that serving and large training take: flex attention, CUDA graphs, streams, huge sizes.

Their statements have no weight, so only their own themes draw them. `company` joins them to the
other families.
"""
