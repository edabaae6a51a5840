"""The three models as ordinary torch modules.

Shapes use one set of letters: S source length, T target length (1 in search), B batch, E embedding size,
H hidden size, C size of an encoder output, V target vocabulary.
"""

from pairwright.nn.attention import AdditiveAttention, Attention, DotProductAttention, MonotonicAttention
from pairwright.nn.decoders import AttentionDecoder, Decoder, GRUDecoder, LSTMDecoder, ParallelAttentionDecoder
from pairwright.nn.encoders import AttentionEncoder, GRUEncoder, LSTMEncoder
from pairwright.nn.seq2seq import Ensemble, Seq2Seq

__all__ = [
    "AdditiveAttention",
    "Attention",
    "AttentionDecoder",
    "AttentionEncoder",
    "Decoder",
    "DotProductAttention",
    "Ensemble",
    "GRUDecoder",
    "GRUEncoder",
    "LSTMDecoder",
    "LSTMEncoder",
    "MonotonicAttention",
    "ParallelAttentionDecoder",
    "Seq2Seq",
]
