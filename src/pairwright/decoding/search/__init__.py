"""Finding outputs, with any engine. B is the batch, K the beams, S the source length and V the target vocabulary."""
