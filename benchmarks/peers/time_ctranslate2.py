"""Time CTranslate2, tokenising included: `PIECES SOURCES REFERENCES BEAM batch|single`, in a folder for its model.

The model is an 8-bit Transformer with three encoder layers and one decoder layer. Its weights are random, which does
not change its speed, and each output is held to the length of its reference.
"""

import json
import os
import sys
from itertools import groupby
from pathlib import Path

import ctranslate2
import numpy as np
from clocks import fastest
from ctranslate2.specs import TransformerSpec
from sentencepiece import SentencePieceProcessor

WIDTH, INNER, HEADS, LAYERS = 192, 512, 4, (3, 1)
BATCH = 32


def build(pieces: list[str], folder: Path) -> int:
    """Save the model, and return its number of parameters."""
    spec, rng, drawn = TransformerSpec.from_config(LAYERS, HEADS), np.random.default_rng(0), []

    def draw(*shape: int) -> np.ndarray:
        drawn.append(rng.normal(0, 0.05, shape).astype(np.float32))
        return drawn[-1]

    def fill(block: object, linears: list, shapes: list[tuple[int, int]]) -> None:
        block.layer_norm.gamma, block.layer_norm.beta = draw(WIDTH) + 1, draw(WIDTH)
        for linear, shape in zip(linears, shapes, strict=True):
            linear.weight, linear.bias = draw(*shape), draw(shape[0])

    square = (WIDTH, WIDTH)
    for side in (spec.encoder, spec.decoder):
        fill(side, [], [])
        for layer in side.layer:
            fill(layer.self_attention, layer.self_attention.linear, [(3 * WIDTH, WIDTH), square])
            fill(layer.ffn, [layer.ffn.linear_0, layer.ffn.linear_1], [(INNER, WIDTH), (WIDTH, INNER)])
    for layer in spec.decoder.layer:
        fill(layer.attention, layer.attention.linear, [square, (2 * WIDTH, WIDTH), square])
    spec.encoder.embeddings[0].weight = draw(len(pieces), WIDTH)
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = draw(len(pieces), WIDTH)
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))
    return sum(array.size for array in drawn)


def main(pieces: str, source_file: str, reference_file: str, beam: str, mode: str) -> None:
    source_pieces, target_pieces = (
        SentencePieceProcessor(model_file=f"{pieces}.{side}.model") for side in ("de", "en")
    )
    parameters = build([*map(source_pieces.id_to_piece, range(len(source_pieces)))], Path("model"))
    sources, references = (Path(name).read_text("utf-8").splitlines() for name in (source_file, reference_file))
    lengths = [len(tokens) for tokens in target_pieces.encode(references)]
    cores = len(os.sched_getaffinity(0))

    def held_to(length: int) -> dict[str, int]:
        # The step that would write the end token counts too.
        return {"beam_size": int(beam), "min_decoding_length": length + 1, "max_decoding_length": length + 1}

    def in_batches() -> list[str]:
        tokens, pending = source_pieces.encode(sources, out_type=str, num_threads=1), []
        for length, alike in groupby(sorted(range(len(sources)), key=lengths.__getitem__), lengths.__getitem__):
            batch = [tokens[index] for index in alike]
            pending += translator.translate_batch(batch, max_batch_size=BATCH, asynchronous=True, **held_to(length))
        return [source_pieces.decode(result.result().hypotheses[0]) for result in pending]

    def singly() -> list[str]:
        outputs = []
        for source, length in zip(sources, lengths, strict=True):
            (result,) = translator.translate_batch([source_pieces.encode(source, out_type=str)], **held_to(length))
            outputs.append(source_pieces.decode(result.hypotheses[0]))
        return outputs

    trials = []
    for workers, threads in dict.fromkeys([(cores, 1), (1, cores)]):  # it gets the better of the two
        translator = ctranslate2.Translator("model", compute_type="int8", inter_threads=workers, intra_threads=threads)
        trials.append((fastest(singly if mode == "single" else in_batches, 1)[0], f"{workers} x {threads}"))
    seconds, threads = min(trials)
    print(json.dumps({"seconds": seconds, "threads": threads, "parameters": parameters}))


if __name__ == "__main__":
    main(*sys.argv[1:])
