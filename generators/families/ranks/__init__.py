"""Programs that run on two ranks: DTensors, collectives, and replicated or sharded models."""
