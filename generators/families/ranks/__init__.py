"""Programs that run on two ranks: DTensors, collectives, and models that are replicated or sharded."""
