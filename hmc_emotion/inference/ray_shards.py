"""`predict` where Ray's workers read the files and write the shards. The driver only plans.

Each labelled piece is a Parquet file in a hidden folder, so a killed job goes on from those that
are there. At the end they are joined into the same shards that one process would write.
"""

import glob
import pickle
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.tables import read_chunks
from hmc_emotion.data.formats.writing import (
    CHUNKS_PER_SHARD,
    arrow_schema,
    arrow_table,
    shard_folder,
    write_parquet,
)
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.labelled import Layout, Survey
from hmc_emotion.inference.ray_engine import Labeller, on_workers
from hmc_emotion.inference.streaming import Labelling
from hmc_emotion.notices import notice
from hmc_emotion.storage import digest, exclusive, file_digest, replacing

PIECE_ROWS = 2_500
Item = dict[str, Any]


@dataclass(frozen=True)
class Input:
    """A file as a worker finds it."""

    path: Path
    name: str
    options: ReadOptions
    wanted: Sequence[Wanted]

    def open(self) -> InputFile:
        return InputFile(self.path, self.options.encoding, self.name)


def is_shared(ray: Any, paths: Sequence[Path], output: Path) -> bool:
    """Whether every machine sees the same inputs, and the same place for the output."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    output.parent.mkdir(parents=True, exist_ok=True)
    marker = output.with_name(f".{uuid.uuid4().hex}")
    marker.touch()
    try:
        look = ray.remote(num_cpus=0)(_sizes)
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        places = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
        asked = [marker, *paths]
        seen = ray.get([look.options(scheduling_strategy=each).remote(asked) for each in places])
        here = _sizes(asked)
        return all(sizes == here for sizes in seen)
    finally:
        marker.unlink()


def _sizes(paths: Sequence[Path]) -> list[int]:
    return [path.stat().st_size if path.is_file() else -1 for path in paths]


def label_shards(
    ray: Any, classifier: Classifier, inputs: Sequence[Input], output: Path, finder: Any
) -> tuple[Survey, int]:
    """Also returns the number of rows that got no label."""
    whole, files = Survey(), []
    for found in ray.get([ray.remote(_survey).remote(each, output) for each in inputs]):
        if isinstance(found, UserError):
            raise found
        survey, version, reports = found
        for report in reports:
            notice(report)
        files.append({"first_chunk": whole.chunks, "version": version})
        whole += survey
    terms = finder and finder.fingerprint
    job = digest(whole.contents, files, vars(inputs[0].options), terms, classifier.fingerprint())
    pieces, layout = output.with_name(f".{output.name}.{job}.pieces"), Layout.of(whole, finder)
    with exclusive(output.with_name(f".{output.name}.lock"), output):
        pieces.mkdir(mode=0o700, exist_ok=True)
        items = [
            each | {"input": pickle.dumps(file)} for each, file in zip(files, inputs, strict=True)
        ]
        unread = ray.data.from_items(items, override_num_blocks=len(items))
        unread.context.target_max_block_size = 2**18  # so that each piece is handed out alone
        # Readers wait most of the time, and must not keep a core from the model.
        readers = ray.data.TaskPoolStrategy(size=int(ray.cluster_resources()["CPU"]))
        arguments = (layout, pieces)
        rows = unread.flat_map(_pieces_to_do, fn_args=arguments, num_cpus=0, compute=readers)
        done = _rows_in(pieces.glob("*.parquet"))
        with Labelling(classifier, whole.rows, done) as labelling:
            for batch in on_workers(ray, rows, PieceLabeller, classifier, *arguments):
                labelling.advance(int(batch["rows"].sum()))
        unlabelled = _join(ray, pieces, whole.rows, output)
        for each in output.parent.glob(f".{glob.escape(output.name)}.{'?' * len(job)}.pieces"):
            shutil.rmtree(each)
    return whole, unlabelled


def _survey(given: Input, output: Path) -> tuple[Survey, str, list[str]] | UserError:
    try:
        file = given.open()
        survey = Survey.of(read_chunks(file, given.options, given.wanted), output)
    except UserError as mistake:  # raised, it would come wrapped in a traceback
        return mistake
    return survey, file_digest(given.path), file.reports


def _pieces_to_do(item: Item, layout: Layout, folder: Path) -> Iterator[Item]:
    given: Input = pickle.loads(item["input"])
    file = given.open()
    if file_digest(given.path) != item["version"]:
        return  # `_join` finds its rows missing
    for chunk, table in enumerate(
        read_chunks(file, given.options, given.wanted), item["first_chunk"]
    ):
        for start in range(0, len(table.frame) or 1, PIECE_ROWS):
            piece = table.take(slice(start, start + PIECE_ROWS))
            name = f"{chunk:09}-{start:09}-{len(piece.frame)}.parquet"
            if not (folder / name).exists():
                # Pickled, since Arrow would change the types of cells that `Layout` must see.
                yield {"name": name, "piece": pickle.dumps(layout.rows(piece))}


class PieceLabeller(Labeller):
    def __call__(self, batch: Any, layout: Layout, folder: Path) -> Any:  # type: ignore[override]
        sizes = []
        for item in batch.to_pylist():
            rows = pickle.loads(item["piece"])
            labelled = layout.labelled(rows, self.classifier, self.classifier.outputs(rows.texts))
            table = arrow_table(labelled, arrow_schema(layout.types(labelled)))
            with replacing(folder / item["name"]) as scratch:
                pq.write_table(table, scratch)
            sizes.append(len(labelled))
        return {"rows": np.array(sizes, int)}


def _rows_in(pieces: Iterable[Path]) -> int:
    """By their names, as `_pieces_to_do` gives them."""
    return sum(int(path.stem.split("-")[2]) for path in pieces)


def _join(ray: Any, pieces: Path, rows: int, output: Path) -> int:
    chunks: dict[str, list[Path]] = {}
    for path in sorted(pieces.glob("*.parquet")):
        chunks.setdefault(path.stem.split("-")[0], []).append(path)
    if _rows_in(chain.from_iterable(chunks.values())) != rows:
        raise UserError("The input changed while it was being labelled. Run the command again.")
    with shard_folder(output) as shards:
        groups = batched(chunks.values(), CHUNKS_PER_SHARD)
        tasks = [ray.remote(_write_shard).remote(group, next(shards)) for group in groups]
        return int(sum(ray.get(tasks)))


def _write_shard(chunks: Sequence[list[Path]], path: Path) -> int:
    write_parquet(pq.read_schema(chunks[0][0]), map(pq.read_table, chunks), path)
    return int(pq.read_table(path, columns=["predicted_label"])["predicted_label"].null_count)
