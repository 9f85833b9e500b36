"""Ray, and its workers with a model each. Here they see only text, and the driver has the files."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa

from hmc_emotion.arrays import Array
from hmc_emotion.errors import UserError, require_extra
from hmc_emotion.inference.classifier import BLOCK_POSTS, Classifier
from hmc_emotion.inference.load import load

# Posts held in Ray's object store at once, so that memory does not grow with the input.
_WINDOW_POSTS = 500_000
_CLUSTER_SWITCH = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"


class Labeller:
    def __init__(self, model: str, revision: str | None, device: str | None, **files: Any) -> None:
        self.classifier = load(model, revision, device=device, **files)

    def __call__(self, batch: pa.Table) -> dict[str, Array]:
        return {"outputs": self.classifier.outputs(batch["text"].to_pylist())}


def outputs_on_ray(ray: Any, classifier: Classifier, texts: Iterator[str]) -> Iterator[Array]:
    """Blocks of `classifier.outputs`, in order."""
    blocks = (pa.table({"text": list(each)}) for each in batched(texts, BLOCK_POSTS))
    for window in batched(blocks, max(1, _WINDOW_POSTS // BLOCK_POSTS)):
        posts = ray.data.from_arrow(list(window))
        posts.context.execution_options.preserve_order = True
        for batch in on_workers(ray, posts, Labeller, classifier):
            yield np.stack(list(batch["outputs"]))


def on_workers(
    ray: Any, blocks: Any, worker: type[Labeller], classifier: Classifier, *arguments: Any
) -> Iterator[Any]:
    """A worker for each core or GPU. Ray repeats the block of one that dies."""
    source, resources = classifier.source, ray.cluster_resources()
    assert source
    # A Hub model's folder is named after its commit.
    place = (source.name, source.folder.name) if source.name else (source.folder.resolve(), None)
    on_gpu = classifier.can_use_gpu and resources.get("GPU", 0) >= 1
    workers = max(1, int(resources["GPU" if on_gpu else "CPU"]))
    blocks.context.enable_progress_bars = False
    labelled = blocks.map_batches(
        worker,
        fn_args=arguments,
        fn_constructor_args=(*place, "cpu" if classifier.can_use_gpu and not on_gpu else None),
        fn_constructor_kwargs={**source.files, "model_class": source.model_class},
        batch_format="pyarrow",
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
        num_cpus=1,
        num_gpus=int(on_gpu),
    )
    yield from labelled.iter_batches(batch_size=None, prefetch_batches=0)


@contextmanager
def connected(classifier: Classifier) -> Iterator[Any]:
    """The caller's Ray, else the cluster at RAY_ADDRESS, else a private one on loopback."""
    if classifier.source is None:
        raise UserError("Ray's workers load the model themselves: give a folder or a Hub id.")
    if classifier.needs_ids:
        raise UserError("This model joins a file to its posts, and works with --engine local only.")
    address = os.environ.get("RAY_ADDRESS")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # At every start, Ray Data's own workers make Ray log an error about restarts, which do work.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    was_open = "ray" in sys.modules and os.environ.get(_CLUSTER_SWITCH) != "0"
    if not address and not was_open:
        # Despite its name, this is the switch that keeps Ray on loopback. Ray reads it on import.
        os.environ[_CLUSTER_SWITCH] = "0"
    require_extra("ray", "ray")
    import ray
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    if ray.is_initialized():
        yield ray
        return
    if not address and was_open:
        raise UserError(
            "Ray was imported before it could be bound to loopback. Call `ray.init` yourself."
        )
    try:
        ray.init(
            address or "local",
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
    except ConnectionError:
        raise UserError(f"No Ray cluster answers at RAY_ADDRESS={address}.") from None
    try:
        yield ray
    finally:
        ray.shutdown()
