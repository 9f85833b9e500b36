"""What the runs of one search or study share, so that each thing is read or computed once."""

from collections.abc import Callable
from typing import Any

from hmc_emotion.data.intake import Task
from hmc_emotion.data.masking import Masking
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.pooling import load_pooled
from hmc_emotion.data.posts import Posts
from hmc_emotion.encoders import Encoder
from hmc_emotion.errors import MissingCorpusError
from hmc_emotion.options import option_names
from hmc_emotion.training.batches import Tokens


class Shelf:
    def __init__(self) -> None:
        self._items: dict[str, Any] = {}

    def get[Item](self, key: object, make: Callable[[], Item]) -> Item:
        name = repr(key)
        if name not in self._items:
            try:
                self._items[name] = make()
            except MissingCorpusError as error:  # do not try the same download for every run
                self._items[name] = error
        if isinstance(self._items[name], MissingCorpusError):
            raise self._items[name]
        item: Item = self._items[name]
        return item

    def encoder(self, name: str) -> Encoder:
        return self.get(("encoder", name), lambda: Encoder(name))

    def tokens(self, encoder: Encoder, masking: Masking, max_length: int) -> Tokens:
        key = ("tokens", encoder.fingerprint, masking, max_length)
        return self.get(key, lambda: Tokens(encoder.tokenizer(masking, max_length)))

    def posts(
        self, data: Any, options: DataOptions, task: Task, fallback: DataOptions | None = None
    ) -> Posts:
        reading = [getattr(options, name) for name in option_names(DataOptions)]
        sources = data if isinstance(data, list | tuple) else [data]
        names = [each if isinstance(each, str) else id(each) for each in sources]
        key = ("posts", names, reading, task, fallback)
        return self.get(key, lambda: load_pooled(data, options, task, fallback))
