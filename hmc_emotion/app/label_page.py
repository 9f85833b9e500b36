"""The page of a project: one post at a time. Choosing and refitting happen in the background."""

import threading
from typing import Any

from hmc_emotion.data.labels import unknown_label
from hmc_emotion.data.projects import SKIP, Project
from hmc_emotion.errors import UserError, first_line
from hmc_emotion.labelling.batches import annotator_named
from hmc_emotion.labelling.choosing import Chooser
from hmc_emotion.labelling.pool import Pool
from hmc_emotion.labelling.status import counts, learning

_WAITING = 10  # posts are chosen this many at a time, once no more than this many wait
_REDRAW_EVERY = 10  # labels


class LabelPage:
    file, routes = "label.html", ()

    def __init__(self, project: Project) -> None:
        self._project, self._pool = project, Pool(project)
        self.actions = (self.about, self.post, self.answer, self.undo, self.status, self.explain)
        self._annotators: set[str] = set()
        self._finished: set[str] = set()  # those for whom no post is left
        self._learning: dict[str, Any] = {}
        self._drawn_at, self._failure = -_REDRAW_EVERY, ""
        self._has_work, self._is_closed = threading.Event(), False
        self._pool.refresh()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def close(self) -> None:
        self._is_closed = True
        self._has_work.set()
        self._worker.join(30)

    def about(self) -> dict[str, Any]:
        notes = self._project.setting("notes")
        labels = [{"name": name, "note": notes.get(name, "")} for name in self._project.label_names]
        return {"name": self._project.folder.resolve().name, "labels": labels}

    def explain(self, label: str, note: str) -> None:
        self._project.set(notes=self._project.setting("notes") | {self._known(label): note})

    def post(self, annotator: str) -> dict[str, Any]:
        """The same one until it is answered, so a reload loses nothing."""
        name = annotator_named(annotator)
        waiting = self._waiting(name)
        self._annotators.add(name)
        self._has_work.set()
        if self._failure and not waiting:
            raise UserError(self._failure)
        given = self._project.table(
            "SELECT count(*) FROM labels WHERE annotator = ? AND label != ?", name, SKIP
        )
        progress = {"given": int(given.iloc[0, 0]), "is_finished": name in self._finished}
        return progress | (waiting[0] if waiting else {})

    def answer(self, annotator: str, post: int, label: str) -> dict[str, Any]:
        """Replies once the label is on the disk."""
        if not len(self._project.table("SELECT 1 FROM posts WHERE post = ?", post)):
            raise UserError("The project has no such post. Reload the page.")
        self._project.record([(post, annotator_named(annotator), self._known(label))])
        return self.post(annotator)

    def undo(self, annotator: str, post: int) -> dict[str, Any]:
        self._project.take_back(post, annotator_named(annotator))
        return self.post(annotator)

    def status(self) -> dict[str, Any]:
        return counts(self._project) | self._learning

    def _known(self, label: str) -> str:
        if not (name := self._project.label_named(label)):
            raise unknown_label("The page", label, self._project.label_names)
        return name

    def _waiting(self, annotator: str) -> Any:
        return self._project.table(
            "SELECT post, text FROM offers JOIN posts USING (post) WHERE annotator = ? AND on_page "
            "ORDER BY turn",
            annotator,
        ).to_dict("records")

    def _work(self) -> None:
        while self._has_work.wait() and not self._is_closed:
            self._has_work.clear()
            try:
                self._catch_up()
                self._failure = ""
            except Exception as error:  # the page must say so, and not wait for ever
                self._failure = f"Cannot choose more posts: {first_line(error)}"

    def _catch_up(self) -> None:
        for name in [*self._annotators]:
            if len(self._waiting(name)) <= _WAITING:
                chosen = Chooser(self._pool, name, _WAITING).to_teach()
                self._project.offer(chosen.index.tolist(), name, on_page=True)
                (self._finished.discard if len(chosen) else self._finished.add)(name)
                if len(chosen):
                    self._has_work.set()
        labels = len(self._project.answers())
        if abs(labels - self._drawn_at) >= _REDRAW_EVERY and not self._has_work.is_set():
            self._pool.refresh(None)
            self._drawn_at, self._learning = labels, learning(self._pool)
