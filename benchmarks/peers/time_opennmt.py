"""Time OpenNMT-py's training without its start-up: `SECONDS OPTIONS...`."""

import sys
from typing import Any

from clocks import TrainingClock


def train(seconds: str) -> None:
    from onmt.bin.train import main
    from onmt.trainer import Trainer

    clock, step = TrainingClock(float(seconds)), Trainer._gradient_accumulation

    def counted_step(trainer: Trainer, batches: list[dict[str, Any]], *rest: object) -> None:
        clock.before_step(trainer.model, sum(len(batch["srclen"]) for batch in batches))
        step(trainer, batches, *rest)

    Trainer._gradient_accumulation = counted_step
    main()


if __name__ == "__main__":
    train(sys.argv.pop(1))  # what stays is read by OpenNMT-py
