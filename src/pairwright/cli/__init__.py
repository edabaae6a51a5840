"""The `pairwright` command. Each subcommand is a function in the module of its name, imported only when it runs."""

import logging
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pairwright.errors import PairwrightError, needing

if TYPE_CHECKING:
    from cyclopts import App, ArgumentCollection

_COMMANDS = {
    "demo": "Learn English pronunciation in about a minute.",
    "train": "Learn a model from a file of pairs, or from two parallel files.",
    "predict": "Answer each line of a file or of standard input.",
    "fill": "Fill in the missing targets of a spreadsheet, catalogue, lexicon or treebank.",
    "evaluate": "Score a model on pairs it has not seen.",
    "score": "Give the log-probability of each pair, to filter a corpus.",
    "compare": "Train the three architectures alike, and report on them.",
    "attention": "Draw where a model looked.",
    "info": "Describe a model.",
    "export": "Write a model for a browser or Node, or as one ONNX file.",
    "serve": "Answer over HTTP, with a web page.",
}

started = time.monotonic()
"""When the running command began, from which a time budget counts."""


def main(arguments: Sequence[str] | None = None) -> None:
    global started
    started = time.monotonic()
    # Nothing here needs NumPy's own threads, and starting them slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a file's name need not be UTF-8
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log, handler = logging.getLogger("pairwright"), logging.StreamHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        if sys.stdout is None:
            raise PairwrightError("Standard output is closed. To discard it, redirect it to /dev/null.")
        with needing("This command"):
            _dispatch(sys.argv[1:] if arguments is None else list(arguments))
        sys.stdout.flush()
    except PairwrightError as error:
        _fail(str(error), 1)
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.", 1)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _dispatch(arguments: list[str]) -> None:
    from cyclopts import App, CycloptsError, Parameter

    app = App(
        name="pairwright",
        help="Learn a text-to-text function from example pairs.",
        default_parameter=Parameter(negative_iterable=()),
        help_format="plaintext",
        result_action="return_value",
        suppress_keyboard_interrupt=False,
        config=_apply_config_file,
    )
    for position, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(f"pairwright.cli.{name}:{name}", name=name, help=summary, sort_key=position)
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        command = f" {arguments[0]}" if arguments[0] in _COMMANDS else ""
        _fail(f"{str(error).strip()} See pairwright{command} --help.", 2)


def _apply_config_file(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Take what the command line leaves open from the file that --config names."""
    for path in [token.value for argument in arguments if argument.name == "--config" for token in argument.tokens]:
        import tomllib

        from cyclopts.config import Dict

        try:
            options = tomllib.loads(Path(path).read_text("utf-8-sig"))
        except ValueError as error:
            raise PairwrightError(f"{path} is not TOML in UTF-8: {error}.") from None
        options = {name.replace("_", "-"): value for name, value in options.items()}
        if isinstance(options.get("columns"), list):
            options["columns"] = ",".join(map(str, options["columns"]))
        if any(argument.tokens for argument in arguments if argument.name in ("--time", "--epochs")):
            options = {name: value for name, value in options.items() if name not in ("time", "epochs")}
        Dict(options, use_commands_as_keys=False, source=path)(app, commands, arguments)


def _fail(message: str, code: int) -> None:
    if sys.stderr is not None:  # or `print` would write among the results
        print(f"pairwright: {message}", file=sys.stderr)
    sys.exit(code)
