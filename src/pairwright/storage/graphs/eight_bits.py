"""Products and recurrent layers in 8 bits. Their sums are exact, so they do not depend on the size of the batch."""

from typing import NamedTuple

import numpy as np
from torch import nn

from pairwright.nn.recurrence import GRUState, LSTMState, gru_cell, lstm_cell
from pairwright.storage.graphs.builder import Value
from pairwright.storage.graphs.running import LARGEST_WHOLE


class Linear(NamedTuple):
    whole: Value  # [outputs, inputs]
    scales: Value  # [outputs]
    bias: Value | None

    def __call__(self, x: Value, largest: float) -> Value:
        # The scale of the input is fixed, not taken from the batch, so that no answer depends on its neighbours.
        scale, zero = largest / LARGEST_WHOLE, np.uint8(128)
        operands = self.whole.permute(1, 0), scale, self.scales, zero, np.int8(0), self.bias
        return x.apply("QuantizeLinear", scale, zero).apply("MatMulIntegerToFloat", *operands, domain="com.microsoft")

    def times(self, factor: float) -> Linear:
        return Linear(self.whole, self.scales * factor, None if self.bias is None else self.bias * factor)


def scan_in_8_bits(rnn: nn.RNNBase, table: Value, rows: Value, lengths: Value, recurrent: list[Linear]) -> list[Value]:
    """The encoder's `scan` as a loop, since ONNX's own recurrent layers have no 8-bit form.

    `rows` [S, B] are each token's place in `table`, which holds the products with the input weights, one direction
    after the other. The D directions run as one cell of size D * H, which halves the number of operators.
    Unlike those of `scan`, the outputs at padding are not zero.
    """
    builder, size, directions = rows.builder, rnn.hidden_size, len(recurrent)
    cell, kind, gates = (lstm_cell, LSTMState, 4) if isinstance(rnn, nn.LSTM) else (gru_cell, GRUState, 3)
    steps, batch = rows.size(0), rows.size(1)
    times, columns = builder.arange(steps).unsqueeze(1), builder.arange(batch)
    # Where each direction is at each step, among all S * B tokens. Read backwards, that is also when it got there.
    orders = [times, (lengths - 1 - times).clamp(0)][:directions]
    places = builder.cat([(order * batch + columns).unsqueeze(2) for order in orders], 2)  # [S, B, D]
    gate_major = np.arange(directions * gates).reshape(directions, gates).T  # [G, D]
    table_rows = (rows.flatten()[places] * (directions * gates)).unsqueeze(2) + gate_major  # [S, B, G, D]
    table, joined = table.reshape(-1, size), _side_by_side(recurrent, gate_major, size)

    def step(t: Value, state: tuple) -> tuple[bool, tuple, tuple]:
        state = cell(table[table_rows[t]].flatten(1), joined(state[0], 1.0), state)  # type: ignore[arg-type]
        return True, state, state

    zeros = (columns * 0).float().unsqueeze(1) + np.zeros(directions * size, np.float32)
    states = [part.reshape(-1, size) for part in builder.loop(steps, step, kind._make([zeros] * len(kind._fields)))]
    outputs = states[0][places * directions + np.arange(directions)].flatten(2)
    ends = ((lengths - 1) * batch + columns) * directions + np.arange(directions)[:, None]  # [D, B]
    return [outputs, *(part[ends] for part in states)]


def _side_by_side(layers: list[Linear], gate_major: np.ndarray, size: int) -> Linear:
    """One layer that reads the states of all directions, and gives the first gate of each, then the second, ..."""
    builder = layers[0].whole.builder
    padded = [
        layer._replace(whole=layer.whole.apply("Pad", [0, index * size, 0, (len(layers) - 1 - index) * size]))
        for index, layer in enumerate(layers)
    ]
    order = (builder.constant(gate_major.reshape(-1, 1) * size) + builder.arange(size)).flatten()
    return Linear(*(builder.cat(parts)[order] for parts in zip(*padded, strict=True)))
