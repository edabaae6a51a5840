"""After the last step: make the model, save it, and say how the run ended. Whatever fails here, the weights survive."""

import logging
import math
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pairwright.config import LoadOptions
from pairwright.errors import PairwrightError
from pairwright.files import Pair
from pairwright.model import Model
from pairwright.nn.build import build, load_weights
from pairwright.storage.folder import CHECKPOINT, MEMORY, StoredModel, holds_model, read_model
from pairwright.training.assembly import assemble
from pairwright.training.checkpoint import Checkpointer
from pairwright.training.clock import Clock
from pairwright.training.costs import wants_shortlist
from pairwright.training.display import describe_score, duration
from pairwright.training.job import Job
from pairwright.training.trainer import Trainer
from pairwright.training.tuning import tune
from pairwright.training.workers import Workers

log = logging.getLogger("pairwright")


class UnfinishedError(PairwrightError):
    """A run whose steps are done could not be finished. `model` is as much of a model as could be made."""

    model: Model | None = None


@dataclass
class Finishing:
    job: Job
    trainer: Trainer
    checkpointer: Checkpointer
    threads: int
    clock: Clock
    figures: dict[str, Any]
    """Further facts on the run, for `info`."""
    model: Model | None = None

    def complete(self, workers: Workers) -> Model:
        job, progress = self.job, self.trainer.progress
        self.model = self._make_model(workers)
        about = self.model.stored.about
        took = duration(about["training"]["seconds"])
        report = [f"Done in {took} in all." if job.resume else f"Done in {took}."]
        if about["development"]:
            report.append(describe_score(about["development"]))
        if progress.released:
            report.append("After that score was taken, those were trained on too.")
        if job.folder:
            self.model.write_into(job.folder)
            (job.folder / CHECKPOINT).unlink(missing_ok=True)
            report.append(f"The model is in {job.folder}.")
        if progress.loss >= self.trainer.guessing_loss:
            log.warning("The run was too short to do better than guessing. Give it more --time or --epochs.")
        log.info(" ".join(report))
        return self.model

    def helper(self) -> Model:
        """The model of a run that only labels unpaired text for the next. It is neither tuned nor saved."""
        stored = self._assemble(self.job.found.sample, best=True)
        return Model(stored, LoadOptions(threads=self.threads), self.job.factory)

    def stop(self) -> Model:
        """End a run that was interrupted, with the model so far."""
        self.checkpointer.try_to_write()
        if self.job.folder and not self.checkpointer.up_to_date:
            raise PairwrightError("The checkpoint could not be written.")
        self.model = self._make_model()
        held = "the model so far" if self._save_unfinished(self.model) else "the earlier model, unchanged,"
        if folder := self.job.folder:
            share = self.trainer.progress.share
            log.warning(f"Stopped at {share:.0%}. {folder} holds {held} and a checkpoint. Add --resume to go on.")
        return self.model

    def give_up(self) -> PairwrightError:
        """The error for a run whose loss diverged or stalled. Weights that had learnt something before are saved."""
        trainer, folder = self.trainer, self.job.folder
        progress, rate = trainer.progress, trainer.recipe.learning_rate
        if trainer.failure == "diverged":
            report = [f"The loss diverged by step {progress.steps:,}."]
            advice = f"Train again with a --learning-rate below {rate / 3:.2g}"
        else:
            report = [f"After {progress.steps:,} steps, the model is no better than guessing."]
            advice = f"Train again with another --learning-rate than {rate:.2g}"
        if self.job.options.learning_rate is not None:
            advice = f"Train again without --learning-rate {rate:g}"
        had_learnt = any((point["dev_loss"] or math.inf) < trainer.guessing_loss for point in progress.history)
        if folder and had_learnt and not self.job.is_helper and self._save_unfinished(self._make_model()):
            report.append(f"The last good weights are saved in {folder}.")
        elif folder and holds_model(folder):
            report.append(f"The model in {folder} is unchanged.")
        if folder and (holds_model(folder) or (folder / CHECKPOINT).exists()):
            advice += ", and with --overwrite"
        return PairwrightError(" ".join([*report, f"{advice}."]))

    def rescue(self, cause: Exception) -> UnfinishedError:
        """Put the weights wherever they can go, with a model that is not tuned. Returns the error that says so."""
        folder = self.job.folder
        report = [str(cause) if isinstance(cause, PairwrightError) else f"Finishing the model failed: {cause!r}."]
        self.checkpointer.try_to_write()
        if folder and self.checkpointer.up_to_date:
            report.append(f"The trained weights are safe in {folder}: repeat the command with --resume.")
        elif self.job.launch.rank == 0 and (spare := self._write_spare_checkpoint()):
            how = f"the command with -o {spare} --resume" if folder else f"the call with output='{spare}', resume=True"
            report.append(f"The trained weights are safe in a temporary folder: repeat {how}.")
        elif folder and (folder / CHECKPOINT).exists():
            report.append("Make room, and add --resume to go on from the last checkpoint.")
        if self.model is None:
            with suppress(Exception):  # most likely the same fault again
                self.model = self._make_model()
                if self._save_unfinished(self.model):
                    report.append("Meanwhile, the folder holds a model that is not tuned.")
        error = UnfinishedError(" ".join(report))
        error.model = self.model
        return error

    def _make_model(self, workers: Workers | None = None) -> Model:
        """With `workers`, the finished model, which is tuned and scored. Without, one that is not."""
        job, trainer = self.job, self.trainer
        data, progress = trainer.data, trainer.progress
        best = bool(trainer.failure) or (progress.finished and not progress.released)
        score: dict[str, Any] = {}
        if workers and data.development:
            stored, score = self._tuned(workers)
        else:
            stored = self._assemble([], best=best)
        released = data.held_out_pairs if progress.released and not best else 0
        about = {
            "data": data.about | {"trained": data.about["trained"] + released},
            "training": self._describe_training() | {"finished": workers is not None},
            "development": score,
            "recipe": asdict(trainer.recipe),
        }
        files = stored.files | {MEMORY: data.memory} if data.memory else stored.files
        stored = replace(stored, files=files, about=about, history=trainer.progress.history)
        return Model(stored, LoadOptions(threads=job.options.threads), job.factory)

    def _tuned(self, workers: Workers) -> tuple[StoredModel, dict[str, Any]]:
        """Whatever is measured on the development set is measured with weights that were never trained on it."""
        job, trainer = self.job, self.trainer
        loss, sample = trainer.best_loss(workers), [*job.found.sample, *job.labelled]
        latest = self._assemble(sample + job.found.held_out, best=False) if trainer.progress.released else None
        stored = self._assemble(sample, best=True)
        stored, score = tune(stored, trainer.data.development, self.threads, job.factory, self.clock.tuning_deadline)
        if latest:
            stored = replace(stored, files={name: latest.files[name] for name in stored.files})
        return stored, score | {"loss": loss}

    def _assemble(self, sample: list[Pair], *, best: bool) -> StoredModel:
        data, shape = self.trainer.data, self.trainer.shape
        network = build(shape, factory=self.job.factory)
        load_weights(network, self.trainer.named_weights(best=best))
        # A fine-tuned model knows words that this run's pairs lack, and a shortlist of these would hide them.
        shortlist = wants_shortlist(data, shape) and not self.job.base
        return assemble(network, shape, data.transform, sample, shortlist=shortlist)

    def _describe_training(self) -> dict[str, Any]:
        trainer, progress = self.trainer, self.trainer.progress
        return {
            "seconds": round(self.clock.seconds, 2),
            "step_seconds": round(progress.step_seconds, 2),
            "steps": progress.steps,
            "epochs": round(trainer.members[0].stream.epochs_done, 2),
            "pairs_per_second": round(progress.pairs / progress.step_seconds, 1),
            "tokens_per_second": round(progress.tokens / progress.step_seconds, 1),
            "seed": trainer.recipe.seed,
            "threads": self.threads,
            "processes": trainer.cluster.size,
            "device": trainer.cluster.device.type,
            "precision": str(trainer.dtype).removeprefix("torch."),
            **self.figures,
        }

    def _save_unfinished(self, model: Model) -> bool:
        """An unfinished model never takes the place of a finished one."""
        folder = self.job.folder
        if folder is None or _holds_finished(folder):
            return False
        model.write_into(folder)
        return True

    def _write_spare_checkpoint(self) -> Path | None:
        with suppress(OSError, MemoryError, PairwrightError):
            spare = Path(tempfile.mkdtemp(prefix="pairwright-"))  # which only this user can read
            try:
                self.checkpointer.write(spare)
            except PairwrightError:
                spare.rmdir()
                raise
            return spare
        return None


def _holds_finished(folder: Path) -> bool:
    if not holds_model(folder):
        return False
    try:
        return read_model(folder).about["training"]["finished"]
    except PairwrightError:  # perhaps from a newer release
        return True
