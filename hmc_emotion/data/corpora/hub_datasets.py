"""`datasets` objects and Hub datasets as tables."""

from collections.abc import Sequence
from typing import Any

import datasets

from hmc_emotion.data.folders import SPLIT_NAMES, Parts
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.tables import Table, from_arrow
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.notices import notice


def read_hub_dataset(dataset_id: str, config: str | None, wanted: Sequence[Wanted]) -> Parts:
    try:
        dataset = datasets.load_dataset(dataset_id, config)
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{dataset_id} is not a file here, and could not be loaded as a Hub dataset "
            f"({first_line(error)}). Check the name, your connection and --dataset_config."
        ) from None
    return read_dataset(dataset_id, dataset, wanted)


def read_dataset(name: str, dataset: Any, wanted: Sequence[Wanted]) -> Parts:
    if isinstance(dataset, datasets.DatasetDict) and len(dataset) == 1:
        dataset = next(iter(dataset.values()))
    if isinstance(dataset, datasets.Dataset):
        return [(None, _table(name, dataset, wanted))]
    if not isinstance(dataset, datasets.DatasetDict):
        raise UserError(
            f"Cannot read posts from a {type(dataset).__name__}. "
            "Give a path, a corpus name, a DataFrame or a datasets.Dataset."
        )
    known = {split: part for split, part in dataset.items() if split in SPLIT_NAMES}
    if not known:
        raise UserError(f"{name} has no split named train, validation or test.")
    if others := sorted(dataset.keys() - known.keys()):
        notice(f"{name}: left out the splits {', '.join(others)}.")
    return [
        (SPLIT_NAMES[split], _table(f"{name} ({split})", part, wanted))
        for split, part in known.items()
    ]


def _table(name: str, dataset: datasets.Dataset, wanted: Sequence[Wanted]) -> Table:
    frame = from_arrow(dataset.with_format("arrow")[:])
    for column, feature in dataset.features.items():
        if isinstance(feature, datasets.ClassLabel):  # its -1, for "no label", becomes missing
            frame[column] = frame[column].map(dict(enumerate(feature.names)))
    return Table.of(name, frame, wanted)
