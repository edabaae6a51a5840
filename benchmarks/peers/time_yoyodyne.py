"""Time Yoyodyne without its start-up: `fit SECONDS OPTIONS...` or `predict BATCH_SIZE,... OPTIONS...`."""

import sys
import time
from typing import Any

from clocks import TrainingClock, finish
from yoyodyne.cli.main import python_interface
from yoyodyne.models import BaseModel


def fit(seconds: str, options: list[str]) -> None:
    clock = TrainingClock(float(seconds))
    BaseModel.on_train_batch_start = lambda model, batch, _: clock.before_step(model, len(batch))
    # Our own figure counts steps only, so validation and saving are off.
    python_interface(["fit", *options, "--trainer.limit_val_batches=0", "--checkpoint.save_top_k=0"])


def predict(batch_sizes: str, options: list[str]) -> None:
    marks: list[tuple[float, Any]] = []

    def mark(model: BaseModel, *_: object) -> None:
        marks.append((time.perf_counter(), model))

    BaseModel.on_predict_batch_start = BaseModel.on_predict_batch_end = mark
    trials = []
    for size in 2 * [int(size) for size in batch_sizes.split(",")]:
        marks.clear()
        python_interface(["predict", *options, f"--data.batch_size={size}"])
        trials.append((marks[-1][0] - marks[0][0], size))
    seconds, size = min(trials)
    finish(marks[0][1], seconds=seconds, batch_size=size)


if __name__ == "__main__":
    action, setting, *rest = sys.argv[1:]
    del sys.argv[1:]  # Lightning warns when it gets options both ways
    {"fit": fit, "predict": predict}[action](setting, rest)
