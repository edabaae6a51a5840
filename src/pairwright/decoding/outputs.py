"""From the hypotheses for an input's parts to its answer: text, confidence, attention and alignment."""

import heapq
import math
import re
from collections.abc import Sequence
from itertools import accumulate
from unicodedata import normalize

import numpy as np

from pairwright.answers import Answer, AttentionMap
from pairwright.decoding.inputs import Part
from pairwright.decoding.search.engine import Hypothesis
from pairwright.text.vocabulary import Vocabulary

MAX_MAP_TOKENS = 1000
_LINE_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_START_LABEL, _END_LABEL = "⟨start⟩", "⟨end⟩"


def spell(vocabulary: Vocabulary, part: Part, tokens: list[int]) -> str:
    text = vocabulary.target.join(part.source.spell(vocabulary.target, tokens))
    return _LINE_BREAKS.sub(" ", text).strip()


def join_parts(vocabulary: Vocabulary, parts: Sequence[Part], hypotheses: Sequence[Hypothesis]) -> str:
    texts = [spell(vocabulary, part, hypothesis.tokens) for part, hypothesis in zip(parts, hypotheses, strict=True)]
    if len(texts) == 1:
        return texts[0]
    joined: list[str] = []
    for part, text in zip(parts, texts, strict=True):
        glued = part.source.mid_word and vocabulary.target.kind == "char"
        if text:
            joined.append(text if not joined or glued or _is_unspaced(joined[-1][-1]) else " " + text)
    return "".join(joined)


def _is_unspaced(char: str) -> bool:
    """Chinese and Japanese characters and their punctuation."""
    return "\u3000" <= char <= "\u30ff" or "\u3400" <= char <= "\u9fff" or "\uff00" <= char <= "\uff60"


def combine(by_part: Sequence[Sequence[Hypothesis]], n: int, length_penalty: float) -> list[list[Hypothesis]]:
    """The best choice for every part, then those that differ from it in one part, up to `n` in all."""
    best = [hypotheses[0] for hypotheses in by_part]
    changes = [
        (hypotheses[0].score(length_penalty) - other.score(length_penalty), index, rank)
        for index, hypotheses in enumerate(by_part)
        for rank, other in enumerate(hypotheses[1:], 1)
    ]
    others = [[*best[:i], by_part[i][rank], *best[i + 1 :]] for _, i, rank in heapq.nsmallest(n - 1, changes)]
    return [best, *others]


def make_answer(
    vocabulary: Vocabulary,
    parts: Sequence[Part],
    hypotheses: Sequence[Hypothesis],
    looks: Sequence[np.ndarray] | None = None,
) -> Answer:
    """`looks` holds each part's attention, [target tokens and end mark, framed source]."""
    text = join_parts(vocabulary, parts, hypotheses)
    log_probability = sum(hypothesis.log_probability for hypothesis in hypotheses) + 0.0
    tokens = sum(len(hypothesis.tokens) + 1 for hypothesis in hypotheses)
    confidence = math.exp(min(0, log_probability) / max(tokens, 1))
    if looks is None:
        return Answer(text, log_probability, confidence)
    alignment: set[tuple[int, int]] = set()
    blocks, source_labels, target_labels = [], list[str](), list[str]()
    source_offset = target_offset = 0
    for part, hypothesis, weights in zip(parts, hypotheses, looks, strict=True):
        sources = part.source.spell(vocabulary.source, part.source.ids)
        targets = part.source.spell(vocabulary.target, hypothesis.tokens)
        tags = [vocabulary.features[index - vocabulary.source.size] for index in part.features]
        text_columns = slice(vocabulary.start_mark + len(tags), -1)
        if vocabulary.reverse_source:
            weights = weights.copy()
            weights[:, text_columns] = weights[:, text_columns][:, ::-1]
        source_units = _units(sources, vocabulary.source.kind, source_offset)
        target_units = _units(targets, vocabulary.target.kind, target_offset)
        if source_units and target_units:
            by_unit = np.zeros((target_units[-1] + 1 - target_offset, source_units[-1] + 1 - source_offset))
            cells = np.ix_(np.subtract(target_units, target_offset), np.subtract(source_units, source_offset))
            np.add.at(by_unit, cells, weights[:-1, text_columns])
            alignment |= {(source_offset + i, target_offset + j) for j, i in enumerate(by_unit.argmax(1).tolist())}
            source_offset, target_offset = source_units[-1] + 1, target_units[-1] + 1
        blocks.append((len(target_labels), len(source_labels), weights))
        source_labels += [_START_LABEL] * vocabulary.start_mark + tags + sources + [_END_LABEL]
        target_labels += [*targets, _END_LABEL]
    attention = None
    if max(len(source_labels), len(target_labels)) <= MAX_MAP_TOKENS:
        grid = np.zeros((len(target_labels), len(source_labels)))
        for row, column, weights in blocks:
            grid[row : row + weights.shape[0], column : column + weights.shape[1]] = weights
        attention = AttentionMap(source_labels, target_labels, grid.round(4).tolist())
    return Answer(text, log_probability, confidence, sorted(alignment), attention)


def _units(pieces: list[str], kind: str, offset: int) -> list[int]:
    """The word, symbol or composed character that each piece belongs to, counting from `offset`."""
    if kind == "symbol":
        starts = [True] * len(pieces)
    elif kind == "char":
        starts = [
            len(normalize("NFC", "".join(pieces[max(0, i - 3) : i + 1])))
            > len(normalize("NFC", "".join(pieces[max(0, i - 3) : i])))
            for i in range(len(pieces))
        ]
    else:
        starts = [piece.startswith(" ") and before != " " for before, piece in zip(["", *pieces], pieces, strict=False)]
    return list(accumulate(starts[1:], initial=offset)) if pieces else []
