"""Time OpenNMT-py without its start-up: `train SECONDS OPTIONS...` or `predict BATCH_SIZE,... OPTIONS...`."""

import sys
from typing import Any

from clocks import TrainingClock, fastest, finish


def train(seconds: str) -> None:
    from onmt.bin.train import main
    from onmt.trainer import Trainer

    clock, step = TrainingClock(float(seconds)), Trainer._gradient_accumulation

    def counted_step(trainer: Trainer, batches: list[dict[str, Any]], *rest: object) -> None:
        clock.before_step(trainer.model, sum(len(batch["srclen"]) for batch in batches))
        step(trainer, batches, *rest)

    Trainer._gradient_accumulation = counted_step
    main()


def predict(batch_sizes: str) -> None:
    from onmt.bin.translate import InferenceEnginePY, _get_parser
    from onmt.utils.parse import ArgumentParser

    options = _get_parser().parse_args()
    ArgumentParser.validate_translate_opts(options)
    ArgumentParser._get_all_transform_translate(options)
    ArgumentParser._validate_transforms_opts(options)
    ArgumentParser.validate_translate_opts_dynamic(options)
    engine = InferenceEnginePY(options)
    trials = []
    for size in map(int, batch_sizes.split(",")):
        options.batch_size = size
        seconds, (_, answers) = fastest(engine.infer_file)
        trials.append((seconds, size, [best for best, *_ in answers]))
    seconds, size, outputs = min(trials)
    finish(engine.translator.model, seconds=seconds, batch_size=size, outputs=outputs)


if __name__ == "__main__":
    # What stays in sys.argv is read by OpenNMT-py.
    {"train": train, "predict": predict}[sys.argv.pop(1)](sys.argv.pop(1))
