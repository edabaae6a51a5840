"""Train the three architectures on one split and one budget, and report on them side by side."""

import logging
import time
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pairwright.config import Arch, ReadOptions, TrainOptions, refuse_unknown, take_options
from pairwright.errors import PairwrightError, needing
from pairwright.evaluation.answering import best_answers
from pairwright.evaluation.cases import Cases, PathLike, make_cases, read_cases
from pairwright.evaluation.evaluate import make_scorer
from pairwright.evaluation.metrics import canonical, check_tokenizer
from pairwright.evaluation.results import Evaluation
from pairwright.files import Corpus, Data, Pair, open_alike, open_corpus
from pairwright.files.writing import write_atomically
from pairwright.reports.comparison import Comparison, Entry
from pairwright.reports.pages import comparison_page
from pairwright.storage.folder import claim

if TYPE_CHECKING:
    from pairwright.model import Model

log = logging.getLogger("pairwright")

REPORT = "report.html"


def compare(
    data: Data,
    target: PathLike | None = None,
    *,
    output: PathLike,
    dev: Data | None = None,
    dev_target: PathLike | None = None,
    test: Data | None = None,
    test_target: PathLike | None = None,
    overwrite: bool = False,
    tokenize: str | None = None,
    lowercase: bool = False,
    **options: Any,
) -> Comparison:
    """Train the LSTM, GRU and attention models into `output`, score them, and write report.html beside them.

    `options` are those of `train`, and `time` is for each model. The scores are on `test`, or else on the
    development set; never on a pair that was trained on.
    """
    folder, reading = Path(output), take_options(ReadOptions, options)
    recipes = _recipes(options)
    first = recipes["lstm"]
    check_tokenizer(tokenize)
    _check_folder(folder, overwrite, [data, target, dev, dev_target, test, test_target])
    for flag, pairs, targets in (("dev", dev, dev_target), ("test", test, test_target)):
        if pairs is None and targets is not None:
            raise PairwrightError(f"--{flag}-target needs --{flag}, the file of sources that goes with it.")
    # Opened once for all three models: an iterator or a pipe cannot be opened again.
    corpus = open_corpus(data, target, reading)
    development = None if dev is None else open_alike(dev, dev_target, corpus, reading)

    from pairwright import training

    if test is not None:
        cases, notes = _unseen(open_alike(test, test_target, corpus, reading), corpus)
    elif development is not None:
        cases, notes = _unseen(development, corpus)
    else:
        cases, notes = _held_out(training.held_out(corpus, seed=first.seed), corpus)
    if test is None:
        notes.append("These pairs also guided the training, so a separate test set (--test) may score lower.")

    for arch in recipes:
        with claim(folder / arch, replace=overwrite):
            pass  # the last model's folder is known to be usable before the first is trained

    with needing("Training"):
        import_module("pairwright.training.run")  # or the first model would pay for importing torch out of its time

    entries: dict[str, Entry] = {}
    epochs = first.epochs
    for number, (arch, recipe) in enumerate(recipes.items(), 1):
        log.info("Model %d of %d: %s", number, len(recipes), arch)
        keywords: dict[str, Any] = asdict(replace(recipe, epochs=epochs)) | {"keep_held_out": True}
        model = training.train(corpus, output=folder / arch, dev=development, overwrite=overwrite, **keywords)
        run = model.info()["training"]
        if not run["finished"]:
            raise PairwrightError(f"Training of {arch} was stopped, so there is no report. Run again with --overwrite.")
        if recipe.time is None and epochs is None:  # the length that was chosen for the first model binds the others
            epochs = max(1, round(run["epochs"]))
        entries[arch] = _entry(model, folder / arch, cases, tokenize, lowercase)

    comparison = Comparison(entries, [*_terms(replace(first, epochs=epochs), corpus), *notes], folder / REPORT)
    write_atomically(comparison.report, comparison_page(comparison).encode())
    return comparison


def _recipes(options: dict[str, Any]) -> dict[Arch, TrainOptions]:
    """The options of each run, all checked before the first starts."""
    if "arch" in options:
        raise PairwrightError("compare trains every architecture; leave out `arch`.")
    if options.pop("memory", False):
        raise PairwrightError("compare scores the networks alone; leave out `memory`.")
    scoring, layers = options.pop("attention", None), options.pop("layers", None)
    shared = take_options(TrainOptions, options)
    refuse_unknown(options)
    # Left to itself, training would give a quicker architecture more networks.
    shared = replace(shared, ensemble=shared.ensemble or 1, memory=False)
    recipes: dict[Arch, TrainOptions] = {
        "lstm": replace(shared, arch="lstm", layers=layers),
        "gru": replace(shared, arch="gru"),
        "attention": replace(shared, arch="attention", attention=scoring, layers=None if shared.preset else layers),
    }
    if shared.tensorboard:
        logs = Path(shared.tensorboard)
        return {arch: replace(recipe, tensorboard=str(logs / arch)) for arch, recipe in recipes.items()}
    return recipes


def _terms(recipe: TrainOptions, corpus: Corpus) -> list[str]:
    """What is equal for the three models, and what is not."""
    if recipe.time:
        budget, unequal = recipe.time, "sizes and epochs"
    else:
        budget, unequal = "1 epoch" if recipe.epochs == 1 else f"{recipe.epochs} epochs", "sizes and training times"
    networks = "1 network" if recipe.ensemble == 1 else f"{recipe.ensemble} networks"
    return [
        f"Each model had {budget}, {networks}, seed {recipe.seed} and the same pairs of {corpus.name}.",
        f"Their {unequal} may differ. None answered from memory.",
    ]


def _check_folder(folder: Path, overwrite: bool, inputs: list[Data | None]) -> None:
    if folder.exists() and not folder.is_dir():
        raise PairwrightError(f"{folder} is a file. Give -o a folder.")
    taken = [name for name in (*get_args(Arch), REPORT) if (folder / name).exists()]
    for name in taken:
        for path in inputs:
            if isinstance(path, PathLike) and Path(path).resolve().is_relative_to((folder / name).resolve()):
                raise PairwrightError(f"compare writes {folder / name}, where the input {path} is. Choose another -o.")
    if taken and not overwrite:
        raise PairwrightError(f"{folder} already holds {', '.join(taken)}. Choose another folder, or add --overwrite.")
    if (folder / REPORT).is_dir():
        raise PairwrightError(f"{folder / REPORT} is a folder, so the report cannot go there. Choose another -o.")


def _held_out(pairs: list[Pair], corpus: Corpus) -> tuple[Cases, list[str]]:
    if not pairs:
        raise PairwrightError(f"{corpus.name} has too few pairs to hold any out. Give others with --test.")
    cases = make_cases(corpus.name, pairs, grouping=not corpus.parallel)
    return cases, [f"Scores are on {len(cases.items):,} items held out of {corpus.name}, which no model trained on."]


def _unseen(scored: Corpus, corpus: Corpus) -> tuple[Cases, list[str]]:
    """The cases of `scored` that no pair of the training corpus answers, and the notes that say so."""
    cases = read_cases(scored).items
    owners: dict[tuple[str, str, str], list[int]] = {}
    for number, case in enumerate(cases):
        for reference in case.references:
            owners.setdefault((canonical(case.source), case.tags, canonical(reference)), []).append(number)
    seen: set[int] = set()
    for pair in corpus:
        seen.update(owners.pop((canonical(pair.source), pair.tags, canonical(pair.target)), ()))
    kept = [case for number, case in enumerate(cases) if number not in seen]
    if not kept:
        raise PairwrightError(f"Every pair of {scored.name} is also in {corpus.name}. Score on other pairs.")
    notes = [f"Scores are on {len(kept):,} items of {scored.name}, which no model trained on."]
    if seen:
        notes.append(f"Left out, as they are also in the training data: {len(seen):,}.")
    return Cases(scored.name, kept, len(kept), list(range(len(kept)))), notes


def _entry(model: "Model", folder: Path, cases: Cases, tokenize: str | None, lowercase: bool) -> Entry:
    best_answers(model, cases.items[:1], beam=None)  # so that starting the engine is not timed
    start = time.perf_counter()
    answers = best_answers(model, cases.items, beam=None)
    speed = len(answers) / (time.perf_counter() - start)
    scores = make_scorer(model.info(), cases, tokenize, lowercase).score([answer.text for answer in answers])
    return Entry(folder, model.info(), model.history, Evaluation(cases, scores, answers), speed)
