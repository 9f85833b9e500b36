"""From posts to training batches, in an order that depends only on the seed and the step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from typing import Any

import datasets
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Sampler
from transformers.trainer_pt_utils import get_length_grouped_indices

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.cells import CHUNK_ROWS
from hmc_emotion.data.posts import Posts
from hmc_emotion.models.modeling_common import IGNORED
from hmc_emotion.pretrained import model_inputs, tokenize

Batch = dict[str, Tensor]


class Tokens:
    """Tokenises each post once, however many runs of a study or a search use it."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._known: dict[str, Array] = {}
        self._cut: set[str] = set()

    def of(self, texts: Sequence[str]) -> list[Array]:
        limit = self.tokenizer.model_max_length
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        for chunk in batched(new, CHUNK_ROWS):
            for text, ids in zip(chunk, tokenize(self.tokenizer, chunk, limit), strict=True):
                self._known[text] = np.array(ids, dtype=np.int32)
                if (
                    len(ids) == limit
                    and len(tokenize(self.tokenizer, [text], limit + 1)[0]) > limit
                ):
                    self._cut.add(text)
        return [self._known[text] for text in texts]

    def share_cut(self, texts: Sequence[str]) -> float:
        self.of(texts)
        return sum(text in self._cut for text in texts) / len(texts)

    def dataset(self, posts: Posts, **columns: Array) -> datasets.Dataset:
        content = {"input_ids": self.of(posts.texts), "labels": posts.targets, **columns}
        if posts.label_sets:
            content |= {"labels": posts.allowed.argmax(axis=1), "allowed_labels": posts.allowed}
        return datasets.Dataset.from_dict(content)


@dataclass(frozen=True)
class Collator:
    """Pads the token ids, which is cheap: the model computes nothing for the padding."""

    tokenizer: Any

    def __call__(self, rows: list[dict[str, Any]]) -> Batch:
        others = {
            name: torch.tensor([row[name] for row in rows])
            for name in rows[0]
            if name != "input_ids"
        }
        return model_inputs([row["input_ids"] for row in rows], self.tokenizer) | others


class EpochSampler(Sampler[int]):
    """Shuffles by the seed and the epoch, so that a resumed run sees the same batches."""

    def __init__(
        self,
        size: int,
        seed: int,
        epoch: Callable[[], int],
        lengths: list[int] | None,
        batch_size: int,
    ) -> None:
        self.size, self.seed, self.epoch = size, seed, epoch
        self.lengths, self.batch_size = lengths, batch_size

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[int]:
        seed = int(np.random.SeedSequence([self.seed, self.epoch()]).generate_state(1)[0])
        generator = torch.Generator().manual_seed(seed)
        if self.lengths is None:
            return iter(torch.randperm(self.size, generator=generator).tolist())
        order: list[int] = get_length_grouped_indices(
            self.lengths, self.batch_size, generator=generator
        )
        return iter(order)


def with_emotion_rows(health: Batch, emotions: Any, start: int, seed: int, tokenizer: Any) -> Batch:
    """`health`, then as many emotion posts, from position `start` of their endless shuffles."""
    posts = len(health["labels"])
    laps_and_places = (divmod(position, len(emotions)) for position in range(start, start + posts))
    rows = emotions[
        [int(_shuffle(len(emotions), seed, lap)[place]) for lap, place in laps_and_places]
    ]
    ids, mask = health["input_ids"].cpu(), health["attention_mask"].cpu().bool()
    tokens = [row[real].numpy() for row, real in zip(ids, mask, strict=True)] + rows["input_ids"]
    labels, targets = health["labels"].cpu(), torch.tensor(rows["labels"])
    return (
        health
        | model_inputs(tokens, tokenizer)
        | {
            "labels": torch.cat([labels, torch.full_like(labels, IGNORED)]),
            "emotion_targets": torch.cat([torch.full_like(targets, IGNORED), targets]),
        }
    )


@lru_cache(maxsize=2)
def _shuffle(size: int, seed: int, lap: int) -> Array:
    return np.random.default_rng([seed, lap]).permutation(size)
