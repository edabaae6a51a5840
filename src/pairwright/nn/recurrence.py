"""The GRU and LSTM equations, for one step and for a whole sequence. `nn.GRU` and `nn.LSTM` only hold the weights."""

from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import wrap_torch_function

from pairwright.nn.kernels import is_lone_step
from pairwright.nn.kernels.cudnn_scan import cudnn_scan, cudnn_step, suits_cudnn
from pairwright.nn.kernels.fused_scan import fused_scan


class GRUState(NamedTuple):
    hidden: Tensor


class LSTMState(NamedTuple):
    hidden: Tensor
    cell: Tensor


CellState = GRUState | LSTMState


def gru_cell(from_input: Tensor, from_state: Tensor, state: GRUState) -> GRUState:
    """Cho et al. 2014, with the reset gate applied after the product, as in torch."""
    input_r, input_z, input_n = from_input.chunk(3, -1)
    state_r, state_z, state_n = from_state.chunk(3, -1)
    reset = (input_r + state_r).sigmoid()
    update = (input_z + state_z).sigmoid()
    new = (input_n + reset * state_n).tanh()
    return GRUState(new + update * (state.hidden - new))


def lstm_cell(from_input: Tensor, from_state: Tensor, state: LSTMState) -> LSTMState:
    """Hochreiter and Schmidhuber 1997, with a forget gate."""
    write, forget, new, read = (from_input + from_state).chunk(4, -1)
    cell = forget.sigmoid() * state.cell + write.sigmoid() * new.tanh()
    return LSTMState(read.sigmoid() * cell.tanh(), cell)


def layer_weights(rnn: nn.RNNBase, layer: int) -> list[list[Tensor]]:
    """For each direction: input weight, state weight, input bias, state bias."""
    directions = ["", "_reverse"] if rnn.bidirectional else [""]
    return [
        [getattr(rnn, f"{name}_l{layer}{direction}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
        for direction in directions
    ]


def step(rnn: nn.RNNBase, layer: int, x: Tensor, state: CellState) -> CellState:
    """Read `x` [1, B, input]. Each part of the state is [1, B, H]."""
    input_weight, state_weight, input_bias, state_bias = weights = layer_weights(rnn, layer)[0]
    if x.is_cuda:
        return type(state)(*cudnn_step(weights, x, state))
    from_input, from_state = F.linear(x, input_weight, input_bias), F.linear(state.hidden, state_weight, state_bias)
    if isinstance(state, LSTMState):
        return lstm_cell(from_input, from_state, state)
    return gru_cell(from_input, from_state, state)


@wrap_torch_function(lambda rnn, layer, x, *args, **kwargs: (x,))
def scan(
    rnn: nn.RNNBase, layer: int, x: Tensor, state: CellState | None = None, lengths: Tensor | None = None
) -> tuple[Tensor, Any]:
    """Repeat `step` along `x` [T, B, input], in each of the layer's D directions, from `state` or from zeros.

    Returns the outputs [T, B, D * H], zero at padding, and the state after the last real token [D, B, H].
    """
    weights = layer_weights(rnn, layer)
    if state is None:
        zeros = x.new_zeros(len(weights), x.shape[1], rnn.hidden_size)
        state = LSTMState(zeros, zeros) if isinstance(rnn, nn.LSTM) else GRUState(zeros)
    kernel = cudnn_scan if suits_cudnn(rnn, x) else fused_scan
    outputs, last = kernel(weights, x, state, lengths)
    return outputs, type(state)(*last)


def advance(rnn: nn.RNNBase, layer: int, x: Tensor, state: CellState) -> tuple[Tensor, CellState]:
    """`scan` for a decoder, which reads a whole target in training and one token in search."""
    if is_lone_step(x):
        state = step(rnn, layer, x, state)
        return state.hidden, state
    return scan(rnn, layer, x, state)
