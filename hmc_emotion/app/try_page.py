"""The page of a model: type a post, or upload a file and download it labelled."""

import copy
import secrets
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from hmc_emotion.app.uploads import Upload, check_cancelled
from hmc_emotion.app.web import HEADERS
from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.cells import post_or_history
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.word_weights import MAX_WORDS, word_weights

MAX_UPLOAD_MEGABYTES = 50
MAX_POST_CHARACTERS = 100_000
_MAX_WEIGHED_CHARACTERS = 5_000
_POSTS_A_TURN = 64


class TryPage:
    file = "try.html"

    def __init__(self, classifier: Classifier) -> None:
        classifier.predict(["a first post"])  # a model that lacks a file says so now
        self._classifier = _taking_turns(classifier)
        self._scratch, self._uploads = tempfile.TemporaryDirectory(), dict[str, Upload]()
        self.actions = (self.about, self.label, self.words, self.start, self.job, self.cancel)
        self.routes = (
            Route("/upload", self._upload, methods=["POST"]),
            Route("/download/{upload}", self._download),
        )

    def close(self) -> None:
        for upload in self._uploads.values():
            upload.delete()
        self._scratch.cleanup()

    def about(self) -> dict[str, Any]:
        classifier = self._classifier
        record, source = classifier.record, classifier.source
        trained_on = [each["name"] for each in record.data if each["role"].startswith("training")]
        return {
            "name": (source.name or source.folder.resolve().name) if source else "your model",
            "trained_on": trained_on,
            "labels": [
                {"name": name, "note": record.label_meanings.get(name, "as in the training data")}
                for name in classifier.labels
            ],
            "megabytes": MAX_UPLOAD_MEGABYTES,
        }

    def label(self, post: str) -> dict[str, Any]:
        classifier = self._classifier
        if not post_or_history(post):
            raise UserError("Type or paste a post first.")
        if len(post) > MAX_POST_CHARACTERS:
            raise UserError(f"Upload a post of over {MAX_POST_CHARACTERS:,} characters as a file.")
        outputs = classifier.outputs([post])[0]
        if np.isnan(outputs[0]):
            raise UserError(f"No label for posts like this. {classifier.why_unread}")
        labels, emotions = np.split(outputs.astype(float), [len(classifier.labels)])
        return {
            "labels": list(zip(classifier.labels, labels, strict=True)),
            "emotions": list(zip(classifier.emotion_labels, emotions, strict=True)),
        }

    def words(self, post: str) -> dict[str, Any]:
        if len(post) > _MAX_WEIGHED_CHARACTERS:
            limit = f"{_MAX_WEIGHED_CHARACTERS:,} characters"
            return {"words": [], "note": f"All of it was read. Words are weighed up to {limit}."}
        is_cut = len(post.split()) > MAX_WORDS
        note = f"All of it was read, and the first {MAX_WORDS} words are weighed." * is_cut
        return {"words": word_weights(self._classifier, post), "note": note}

    def start(self, upload: str, choices: dict[str, str]) -> dict[str, Any]:
        self._find(upload).start(self._classifier, choices)
        return self.job(upload)

    def job(self, upload: str) -> dict[str, Any]:
        return self._find(upload).state()

    def cancel(self, upload: str) -> dict[str, Any]:
        self._find(upload).cancel()
        return self.job(upload)

    def _find(self, name: str) -> Upload:
        if name not in self._uploads or not self._uploads[name].path.exists():
            raise UserError("That file has been deleted. Upload it again.")
        return self._uploads[name]

    async def _upload(self, request: Request) -> Response:
        key, name = secrets.token_hex(8), PureWindowsPath(request.query_params["name"]).name
        upload = self._uploads[key] = Upload(Path(self._scratch.name, key), name.strip(". ")[-120:])
        try:
            with upload.path.open("wb") as file:
                async for block in request.stream():
                    if file.tell() + len(block) > MAX_UPLOAD_MEGABYTES * 2**20:
                        raise UserError(f"The file is over {MAX_UPLOAD_MEGABYTES} MB.")
                    file.write(block)
        except BaseException:
            upload.delete()
            raise
        return JSONResponse(await run_in_threadpool(self.start, key, {}) | {"upload": key})

    def _download(self, request: Request) -> Response:
        output = self._find(request.path_params["upload"]).output
        if not output.exists():
            raise UserError("That file has not been labelled.")
        kind = "application/octet-stream"
        return FileResponse(output, headers=HEADERS, media_type=kind, filename=output.name)


def _taking_turns(classifier: Classifier) -> Any:
    """A model runs one call at a time. With short calls, a typed post waits for no file."""
    queue, shared = ThreadPoolExecutor(1), copy.copy(classifier)

    def outputs(texts: Iterable[Any]) -> Array:
        texts = list(texts)
        order = np.argsort(list(map(len, texts)))  # posts of one length are computed faster
        turns = []
        for rows in list(batched(order, _POSTS_A_TURN)) or [()]:
            check_cancelled()
            turns.append(queue.submit(classifier.outputs, [texts[row] for row in rows]).result())
        return np.concatenate(turns)[np.argsort(order)]

    vars(shared)["outputs"] = outputs
    return shared
