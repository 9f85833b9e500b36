"""How much of a model's accuracy its export keeps."""

from typing import Any

from hmc_emotion.arrays import Array
from hmc_emotion.data.posts import Posts
from hmc_emotion.evaluation.scores import decide, expected_macro_f1
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.evaluate import macro_f1_of
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.notices import notice


class Check:
    """On labelled posts or, by the source's own probabilities, on posts without labels."""

    def __init__(self, source: Classifier, posts: Posts | list[str]) -> None:
        self._posts, self._multi_label = posts, source.multi_label
        self.texts = posts if isinstance(posts, list) else posts.texts
        self.expected = self.outputs(source)

    def outputs(self, classifier: Classifier) -> Array:
        return outputs_with_progress(classifier, self.texts, "Checking")[
            :, : len(classifier.labels)
        ]

    def of(self, classifier: Classifier, change: str) -> dict[str, Any]:
        outputs = self.outputs(classifier)
        before, after = (decide(each, self._multi_label) for each in (self.expected, outputs))
        agreement = float((before == after).reshape(len(before), -1).all(axis=1).mean())
        source_score, score = map(self._score, (self.expected, outputs))
        drift = float(abs(outputs - self.expected).mean())
        verb = "should change" if isinstance(self._posts, list) else "changes"
        notice(
            f"{change}: {agreement:.1%} of {len(before):,} labels agree, and macro-F1 {verb} by "
            f"{score - source_score:+.3f}."
        )
        scores = {"source_macro_f1": source_score, "macro_f1": score}
        return {"rows": len(before), "agreement": agreement, "drift": drift, **scores}

    def _score(self, outputs: Array) -> float:
        if isinstance(self._posts, list):
            return expected_macro_f1(decide(outputs, self._multi_label), self.expected)
        return macro_f1_of(self._posts, outputs)
