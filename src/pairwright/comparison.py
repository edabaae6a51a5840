"""Train the three architectures on one split and one budget, and report on them side by side."""

import logging
import time
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pairwright.config import Arch, ReadOptions, TrainOptions, refuse_unknown, take_options
from pairwright.errors import PairwrightError, needing
from pairwright.evaluation.cases import Cases, PathLike, make_cases, read_cases
from pairwright.evaluation.metrics import canonical, check_tokenizer
from pairwright.evaluation.results import score_answers
from pairwright.files import Corpus, Data, open_alike, open_corpus
from pairwright.reports.pages import comparison_page
from pairwright.reports.render import write
from pairwright.reports.results import Comparison, Entry
from pairwright.storage.folder import claim

if TYPE_CHECKING:
    from pairwright.model import Model

log = logging.getLogger("pairwright")

ARCHITECTURES: tuple[Arch, ...] = ("lstm", "gru", "attention")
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
    check_tokenizer(tokenize)
    _check_folder(folder, overwrite)
    for flag, pairs, targets in (("dev", dev, dev_target), ("test", test, test_target)):
        if pairs is None and targets is not None:
            raise PairwrightError(f"--{flag}-target needs --{flag}, the file of sources that goes with it.")
    # An iterator would be spent by the first model.
    data, dev = _repeatable(data), _repeatable(dev)
    corpus = open_corpus(data, target, reading)

    from pairwright import training

    if (given := test if test is not None else dev) is not None:
        targets = test_target if test is not None else dev_target
        cases, notes = _unseen(open_alike(given, targets, corpus, reading), corpus)
    else:
        held = training.held_out(data, target, **asdict(reading), seed=recipes["lstm"].seed)
        if not held:
            raise PairwrightError(f"{corpus.name} has too few pairs to hold any out. Give others with --test.")
        cases, notes = make_cases(corpus.name, held, grouping=not corpus.parallel), []
        notes.append(f"Scores are on {len(cases.items):,} items held out of {corpus.name}, which no model trained on.")
    if test is None:
        notes.append("These pairs also guided the training, so a separate test set (--test) may score lower.")

    for arch in recipes:
        with claim(folder / arch, replace=overwrite):
            pass  # the last model's folder is known to be usable before the first is trained

    with needing("Training"):
        import_module("pairwright.training.run")  # or the first model would pay for importing torch out of its time

    entries: dict[str, Entry] = {}
    epochs = recipes["lstm"].epochs
    for number, (arch, recipe) in enumerate(recipes.items(), 1):
        log.info("Model %d of %d: %s", number, len(recipes), arch)
        keywords = asdict(reading) | asdict(replace(recipe, epochs=epochs))
        model = training.train(
            data, target, output=folder / arch, dev=dev, dev_target=dev_target, overwrite=overwrite, **keywords
        )
        run = model.info()["training"]
        if not run["finished"]:
            raise PairwrightError(f"Training of {arch} was stopped, so there is no report. Run again with --overwrite.")
        if recipe.time is None:  # a length chosen for the first model binds the others
            epochs = epochs or max(1, round(run["epochs"]))
        entries[arch] = _entry(model, folder / arch, cases, tokenize, lowercase)

    budget = recipes["lstm"].time or f"{epochs} epoch{'s' * (epochs != 1)}"
    comparison = Comparison(entries, [f"Each model had {budget} on {corpus.name}.", *notes], folder / REPORT)
    write(comparison.report, comparison_page(comparison))
    return comparison


def _recipes(options: dict[str, Any]) -> dict[Arch, TrainOptions]:
    """The options of each run, all checked before the first starts."""
    if "arch" in options:
        raise PairwrightError("compare trains every architecture; leave out `arch`.")
    scoring, layers = options.pop("attention", None), options.pop("layers", None)
    shared = take_options(TrainOptions, options)
    refuse_unknown(options)
    return {
        arch: replace(
            shared,
            arch=arch,
            attention=scoring if arch == "attention" else None,
            layers=layers if arch == "lstm" or (arch == "attention" and not shared.preset) else None,
            tensorboard=shared.tensorboard and str(Path(shared.tensorboard) / arch),
        )
        for arch in ARCHITECTURES
    }


def _check_folder(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise PairwrightError(f"{folder} is a file. Give -o a folder.")
    taken = [name for name in (*ARCHITECTURES, REPORT) if (folder / name).exists()]
    if taken and not overwrite:
        raise PairwrightError(f"{folder} already holds {', '.join(taken)}. Choose another folder, or add --overwrite.")


def _repeatable(data: Any) -> Any:
    return data if data is None or isinstance(data, PathLike) else list(data)


def _unseen(scored: Corpus, corpus: Corpus) -> tuple[Cases, list[str]]:
    """The cases of `scored` that no pair of the training corpus answers, and the notes that say so."""
    cases = read_cases(scored)
    owners: dict[tuple[str, str, str], list[int]] = {}
    for case in cases.items:
        for reference in case.references:
            owners.setdefault((canonical(case.source), case.features, canonical(reference)), []).append(case.row)
    seen = {
        row for pair in corpus for row in owners.pop((canonical(pair.source), pair.tags, canonical(pair.target)), ())
    }
    kept = [case for case in cases.items if case.row not in seen]
    if not kept:
        raise PairwrightError(f"Every pair of {scored.name} is also in {corpus.name}. Score on other pairs.")
    notes = [f"Scores are on {len(kept):,} items of {scored.name}, which no model trained on."]
    if seen:
        notes.append(f"Left out, as they are also in the training data: {len(seen):,}.")
        cases = Cases(cases.name, kept, len(kept))
    return cases, notes


def _entry(model: "Model", folder: Path, cases: Cases, tokenize: str | None, lowercase: bool) -> Entry:
    info, inputs = model.info(), cases.inputs(tagged=True)
    model.predict(inputs[:1])  # so that starting the engine is not timed
    start = time.perf_counter()
    answers = [best for best, *_ in model.nbest(inputs, 1, attention=False)]
    speed = len(answers) / (time.perf_counter() - start)
    tokens = info["target"]["tokens"]
    evaluation = score_answers(cases, answers, target_tokens=tokens, tokenize=tokenize, lowercase=lowercase)
    return Entry(folder, info, model.history, evaluation, speed)
