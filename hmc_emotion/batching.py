"""Token ids in batches: padded, and grouped under a token budget."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from hmc_emotion.arrays import Array

TOKEN_BUDGET = 2_048


def pad(sequences: Sequence[Any], pad_id: int, side: str = "right") -> tuple[Array, Array]:
    """Token ids and their attention mask."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    mask = mask[:, ::-1] if side == "left" else mask
    ids = np.full(mask.shape, pad_id, dtype=np.int64)
    ids[mask] = np.concatenate(sequences)
    return ids, mask.astype(np.int64)


def by_token_budget(lengths: Array, budget: int, equal_lengths: bool) -> Iterator[Array]:
    """Batches of positions, longest posts first, each within `budget` tokens once padded."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        longest = lengths[order[start]]
        batch = order[start : start + max(1, budget // max(1, longest))]
        batch = batch[lengths[batch] == longest] if equal_lengths else batch
        yield batch
        start += len(batch)


def in_batches(
    run: Callable[[list[Any]], Array],
    tokens: Sequence[Any],
    budget: int,
    equal_lengths: bool = False,
    apply: Callable[..., Iterator[Array]] = map,
) -> Array:
    """`run`'s rows in the order of `tokens`. Posts that differ only in masked parts run once."""
    rows: dict[tuple[int, ...], int] = {}
    row_of_post = [rows.setdefault(tuple(ids), len(rows)) for ids in tokens]
    distinct = list(rows)
    batches = list(by_token_budget(np.array(list(map(len, distinct))), budget, equal_lengths))
    results: Array = np.concatenate(
        list(apply(run, ([distinct[row] for row in each] for each in batches)))
    )
    return results[np.argsort(np.concatenate(batches))][row_of_post]
