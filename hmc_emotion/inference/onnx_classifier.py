"""An exported model, run by ONNX Runtime. Nothing here imports torch or transformers."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from hmc_emotion.arrays import Array
from hmc_emotion.batching import in_batches
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.inference.classifier import Source
from hmc_emotion.inference.encoder_classifier import EncoderClassifier
from hmc_emotion.inference.first_stage import FirstStage
from hmc_emotion.model_folder import ONNX_WEIGHTS, TOKENIZER, damaged_config, write_config

_TOKEN_BUDGET = 256


class OnnxClassifier(EncoderClassifier):
    """Each core takes whole batches of equally long posts, small enough to stay in its cache."""

    speed_advice = "`export --preset fastest` is faster, and so is a student from `distill`."

    def __init__(
        self,
        config: Mapping[str, Any],
        graph: Path | bytes,
        tokenizer: Tokenizer,
        source: Source | None = None,
        first_stage: FirstStage | None = None,
    ) -> None:
        super().__init__(config, source)
        self._first_stage = first_stage
        self._graph, self._tokenizer = graph, tokenizer
        tokenizer.no_padding()
        self.max_length = config["hmc_emotion"]["max_length"]
        tokenizer.enable_truncation(self.max_length)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        outputs = self._session.get_outputs()[0].shape[1]
        if source and outputs != len(self.labels + self.emotion_labels):
            raise damaged_config(source.folder, ValueError("it has another number of labels"))

    @classmethod
    def load(cls, source: Source, config: Mapping[str, Any]) -> Self:
        folder = source.folder
        if not (folder / TOKENIZER[0]).is_file():
            raise UserError(f"{folder} lacks {TOKENIZER[0]}. Copy it from the model's source.")
        try:
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER[0]))
            stage = FirstStage.load(folder) if "first_stage" in config["hmc_emotion"] else None
            return cls(config, folder / ONNX_WEIGHTS, tokenizer, source, stage)
        except KeyError, UserError:
            raise
        except Exception as error:  # the errors of both libraries derive from nothing narrower
            raise UserError(f"Cannot load {folder}: {first_line(error)}") from None

    def save(self, folder: Path) -> None:
        graph = self._graph
        (folder / ONNX_WEIGHTS).write_bytes(
            graph if isinstance(graph, bytes) else graph.read_bytes()
        )
        self._tokenizer.save(str(folder / TOKENIZER[0]))
        write_config(folder, self.config)
        if self._first_stage:
            self._first_stage.save(folder)

    def behind(self, stage: FirstStage) -> Self:
        """The same encoder, for only the posts that `stage` passes on."""
        config = self.config | {"hmc_emotion": self.config["hmc_emotion"] | {"first_stage": True}}
        return type(self)(config, self._graph, self._tokenizer, first_stage=stage)

    def backend_tokenizer(self) -> Tokenizer:
        return self._tokenizer

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]

    def _run(self, tokens: Sequence[Any]) -> Array:
        if not self._first_stage:
            return self._encode(tokens)
        logits, urgency = self._first_stage.judge(tokens)
        if (is_hard := urgency > self._first_stage.threshold).any():
            logits[is_hard] = self._encode(list(compress(tokens, is_hard)))
        return logits

    def _encode(self, tokens: Sequence[Any]) -> Array:
        def run(batch: list[Any]) -> Any:
            return self._session.run(None, {"input_ids": np.array(batch, dtype=np.int64)})[0]

        with ThreadPoolExecutor(_cores()) as pool:
            return in_batches(run, tokens, _TOKEN_BUDGET, True, pool.map)


def _cores() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or os.process_cpu_count() or 1)
