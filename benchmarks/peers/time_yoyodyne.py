"""Time Yoyodyne's training without its start-up: `SECONDS OPTIONS...`."""

import sys

from clocks import TrainingClock
from yoyodyne.cli.main import python_interface
from yoyodyne.models import BaseModel


def fit(seconds: str, options: list[str]) -> None:
    clock = TrainingClock(float(seconds))
    BaseModel.on_train_batch_start = lambda model, batch, _: clock.before_step(model, len(batch))
    # Our own figure counts steps only, so validation and saving are off.
    python_interface(["fit", *options, "--trainer.limit_val_batches=0", "--checkpoint.save_top_k=0"])


if __name__ == "__main__":
    seconds, *rest = sys.argv[1:]
    del sys.argv[1:]  # Lightning warns when it gets options both ways
    fit(seconds, rest)
