"""What of a model folder goes to the Hub."""

import json
from pathlib import Path
from typing import Any

from hmc_emotion.errors import UserError
from hmc_emotion.hub.cards import card_text
from hmc_emotion.model_folder import (
    CARD,
    CONFIG,
    CONFUSION_PICTURE,
    MEMBERS,
    METRICS,
    PUBLIC_FILES,
    WEIGHTS,
    current_metrics,
    matching,
    read_config,
    read_metrics,
)
from hmc_emotion.notices import notice

Contents = dict[str, Path | bytes]


def public_contents(folder: Path) -> Contents:
    """The allow-listed files, less local paths, and less scores that are not these weights'."""
    if not matching(folder, (*WEIGHTS, *MEMBERS)):
        raise UserError(f"{folder} has no {WEIGHTS[0]}. Pickled weights are never published.")
    config, metrics = read_config(folder), read_metrics(folder)
    contents: Contents = {
        path.relative_to(folder).as_posix(): path for path in matching(folder, PUBLIC_FILES)
    }
    card = (
        (folder / CARD).read_text("utf-8-sig") if CARD in contents else card_text(config, metrics)
    )

    if metrics and not current_metrics(folder):
        notice(
            f"The weights in {folder} have changed since they were scored: leaving out the scores."
        )
        if card == card_text(config, metrics):
            card = card_text(config, {})
        elif "model-index:" in card:
            raise UserError(
                f"{folder / CARD} has your edits, and the scores of earlier weights. "
                "Remove its scores and its model-index, then push again."
            )
        metrics = {}
    if not metrics:  # somebody else's metrics.json could hold anything
        contents.pop(METRICS, None)
        contents.pop(CONFUSION_PICTURE, None)

    contents[CARD] = card.encode()
    for name in [name for name in contents if name.endswith(CONFIG)]:  # the tokenizer's too
        described = _without_paths(json.loads((folder / name).read_bytes()))
        contents[name] = json.dumps(described, indent=2).encode()
    return contents


def _without_paths(value: Any) -> Any:
    """transformers notes where a model was loaded from, under keys such as `_name_or_path`."""
    if not isinstance(value, dict):
        return value
    return {
        key: _without_paths(item)
        for key, item in value.items()
        if not (
            isinstance(item, str)
            and (key.endswith(("name_or_path", "_file")) or key in ("cache_dir", "token"))
        )
    }
