"""pairwright info"""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pairwright


def info(model: Path, /, *, as_json: Annotated[bool, Parameter(name="--json")] = False) -> None:
    """Describe a model: its network, its tokens, its data and its training.

    Parameters
    ----------
    model
        A model folder.
    as_json
        Print one JSON object, with more detail.
    """
    facts = pairwright.load(model).info()
    if as_json:
        print(json.dumps(facts, indent=2, ensure_ascii=False))
        return
    network, data, training, development = (facts[name] for name in ("network", "data", "training", "development"))
    family = f"{facts['preset'] or 'tuned'} {facts['arch']}"
    pace = "{epochs:g} epochs in {seconds:.0f} s, {tokens_per_second:,.0f} tokens a second".format(**training)
    rows = {
        "Task": facts["task"]["kind"],
        "Model": f"{facts['members']} x {family}" if facts["members"] > 1 else family,
        "Parameters": f"{facts['parameters']:,}, run in {facts['precision']}",
        "Sizes": f"embedding {network['embedding']}, hidden {network['hidden']}, "
        f"layers {network['encoder_layers']} + {network['decoder_layers']}",
        "Source": "{tokens} tokens, {size:,}".format(**facts["source"]),
        "Target": "{tokens} tokens, {size:,}".format(**facts["target"]),
        "Tags": " ".join(facts["features"]),
        "Data": "{pairs:,} pairs from {name}; {trained:,} trained on, {development:,} for development".format(**data),
        "Memory": facts["memory"] and f"{facts['memory']:,} sources",
        "Training": pace if training["finished"] else f"{pace}, unfinished",
        "Development": development and "{metric} {score:.2f} on {items:,} items, loss {loss:.3f}".format(**development),
    }
    print("\n".join(f"{label:<12} {value}" for label, value in rows.items() if value))
