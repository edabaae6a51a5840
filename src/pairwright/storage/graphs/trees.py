"""Arrays in nested tuples and dictionaries, such as a decoder's state."""

from collections.abc import Callable
from typing import Any


def map_arrays(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same nesting, with `function` applied to each array."""
    if tree is None:
        return None
    if isinstance(tree, dict):
        return {name: map_arrays(function, part) for name, part in tree.items()}
    if isinstance(tree, tuple | list):
        make = getattr(tree, "_make", type(tree))
        return make(map_arrays(function, part) for part in tree)
    return function(tree)


def name_arrays(tree: Any, name: str = "") -> dict[str, Any]:
    """Each array, in order, by its path, such as `state.0.rnn.hidden`."""
    if tree is None:
        return {}
    if isinstance(tree, tuple | list):
        tree = dict(zip(getattr(tree, "_fields", range(len(tree))), tree, strict=True))
    if not isinstance(tree, dict):
        return {name: tree}
    return {path: array for key, part in tree.items() for path, array in name_arrays(part, f"{name}.{key}").items()}


def select_state(state: Any, rows: Any) -> Any:
    return map_arrays(lambda part: part[:, rows], state)


def select_memory(memory: Any, rows: Any) -> Any:
    return map_arrays(lambda part: part[rows], memory)
