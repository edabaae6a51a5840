"""ONNX graphs: their files, building them from array operations, and tracing `pairwright.nn` into them.

A model has an encoder, from `source` [S, B] and `lengths` [B] to the `state*` and the `memory*`; and a step, from
`tokens` [1, B], `k` and those to the `next_state*`, the `log_probs`, the k `best_log_probs` with their `best_ids`, and
any `attention`. Weights are further inputs, so the graphs hold none. Only `tracer` and `tracing` need torch.
"""

RULED_OUT = -1e4
"""Added to the logits of tokens that are never an output."""
