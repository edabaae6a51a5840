"""Other ways to compute some nodes of a stored graph, with the same results. Each is a `Rewrite` for `Builder.call`."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pairwright.decoding.search.beam import Layout
from pairwright.storage.graphs.builder import Builder, Rewrite, Value
from pairwright.storage.graphs.running import open_session


def portable_products(operator: str, operands: list[Any], attributes: dict[str, Any]) -> Value | None:
    """8-bit products in standard operators, with unsigned weights: slower, and right on every processor."""
    if operator != "MatMulIntegerToFloat":
        return None
    x, whole, scale, scales, zero, _, bias = operands
    unsigned = (whole.to(np.int32) + 128).to(np.uint8)
    product = x.apply("MatMulInteger", unsigned, zero, np.uint8(128), dtype=np.int32).float() * (scales * scale)
    return product if bias is None else product + bias


@cache
def signed_products_overflow() -> bool:
    """They do on x86 without VNNI, which adds pairs of them in 16 bits."""
    builder, size = Builder(), 64
    product = builder.input("x", np.uint8).apply("MatMulInteger", np.full((size, size), 127, np.int8), dtype=np.int32)
    (found,) = open_session(builder.finish({"y": product})).run(None, {"x": np.full((4, size), 255, np.uint8)})
    return bool((found != 255 * 127 * size).any())


def rounding_as_several_rows(memory: dict[str, Value]) -> Rewrite:
    """ONNX Runtime sums a product of one row in an order of its own, unless it is given a factor."""
    names = {value.name for value in memory.values()}

    def rewrite(operator: str, operands: list[Any], attributes: dict[str, Any]) -> Value | None:
        if operator != "MatMul" or operands[1].name not in names:
            return None
        return operands[0].apply("FusedMatMul", operands[1] * 0.5, alpha=2.0, domain="com.microsoft")

    return rewrite


class _Part(NamedTuple):
    memory: Value
    rank: int
    transposed: bool = False


class SharedMemory:
    """Each row reads its source's memory. Copying that for each row takes longer than multiplying by it.

    So for a product the rows go to the memory instead: into their sources' slots, and back. All K slots are multiplied,
    whatever the batch holds, since a product of one row is rounded otherwise than one of several.
    """

    def __init__(self, memory: dict[str, Value], ranks: dict[str, int], layout: Layout) -> None:
        self.by_row = {name: value[layout.sources] for name, value in memory.items()}
        self._by_source = {self.by_row[name].name: _Part(memory[name], rank) for name, rank in ranks.items() if rank}
        self._layout = layout
        self._heads: Value | None = None

    def __call__(self, operator: str, operands: list[Any], attributes: dict[str, Any]) -> Value | None:
        if operator == "Transpose" and attributes["perm"] == [0, 2, 1] and operands[0].name in self._by_source:
            transposed = operands[0].permute(0, 2, 1)
            self._by_source[transposed.name] = self._by_source[operands[0].name]._replace(transposed=True)
            return transposed
        if operator != "MatMul" or operands[1].name not in self._by_source:
            return None
        memory, rank, transposed = self._by_source[operands[1].name]
        builder, (places, rows, beam) = memory.builder, self._layout
        if transposed:  # ONNX Runtime makes a transposition part of the product that it stands beside
            memory = builder.at_each_step(memory).permute(0, 2, 1)
        if rank == 3:
            product = operands[0].squeeze(1)[rows] @ memory  # [B, K, ...]
            return product.apply("Flatten", axis=2)[places].unsqueeze(1)
        if self._heads is None:
            self._heads = memory.size(1)  # the same in all layers, so the places are worked out once
        heads = builder.arange(self._heads).unsqueeze(1)
        there = (rows * self._heads).unsqueeze(1) + heads  # [B, heads, K], among N * heads
        slots = builder.arange(memory.size(0) * beam).unsqueeze(1).unsqueeze(2)
        back = slots + (slots // beam * (self._heads - 1) + heads) * beam  # [B * K, heads, 1], among B * heads * K
        product = operands[0].apply("Flatten", axis=3)[there] @ memory
        return product.apply("Flatten", axis=3)[back[places]]
