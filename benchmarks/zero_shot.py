"""What a user without labels might try instead: zero-shot bart-large-mnli, beside `general`.

Each corpus chooses the peer's prompt, and its threshold, on a sample of its own validation posts.
Both are then scored on a sample of the other posts, as `personal` against the rest.
"""

import time

import numpy as np
from harness import record
from sklearn.metrics import f1_score, roc_auc_score
from transformers import pipeline

import hmc_emotion
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.splits import split_posts
from hmc_emotion.inference.held_out import roles_in_run

PERSONAL = {"phm2017": ["self-mention", "other-mention"], "flu2013": ["infection"]}
PROMPTS = (
    "The writer or someone they know is ill.",
    "This is a personal report of having an illness.",
    "A particular person has a disease.",
    "I am sick.",
)
TO_CHOOSE, TO_SCORE = 80, 250


def macro_f1(true, found) -> float:
    return round(f1_score(true, found, average="macro"), 3)


if __name__ == "__main__":
    ours, random, rows = hmc_emotion.load("general"), np.random.default_rng(0), []
    peer = pipeline("zero-shot-classification", "facebook/bart-large-mnli")

    def entailed(texts: list[str], prompt: str):
        order = np.argsort(list(map(len, texts)))  # so that batches need little padding
        answers = peer([texts[k] for k in order], [prompt], hypothesis_template="{}", batch_size=8)
        return np.array([each["scores"][0] for each in answers])[np.argsort(order)]

    for corpus, personal in PERSONAL.items():
        posts = load_posts(corpus)
        texts = np.array(posts.texts, object)
        truth = np.isin(np.array(posts.label_names)[posts.targets], personal)
        is_validation = posts.among(split_posts(posts).validation.keys)
        is_new = roles_in_run(ours, posts) != "train"
        few = random.choice(np.flatnonzero(is_validation), TO_CHOOSE, replace=False)
        tried = {prompt: entailed(list(texts[few]), prompt) for prompt in PROMPTS}
        _, prompt, threshold = max(
            (macro_f1(truth[few], scores >= cut), prompt, cut)
            for prompt, scores in tried.items()
            for cut in scores
        )
        test = random.choice(np.flatnonzero(~is_validation & is_new), TO_SCORE, replace=False)
        for name in ("bart-large-mnli", "general"):
            started = time.perf_counter()
            if name == "general":
                outputs, k = ours.outputs(texts[test], True), ours.labels.index("personal")
                scores, found = outputs[:, k], outputs.argmax(axis=1) == k
            else:
                scores = entailed(list(texts[test]), prompt)
                found = scores >= threshold
            rate = TO_SCORE / (time.perf_counter() - started)
            rows.append(
                {"corpus": corpus, "model": name, "prompt": None if name == "general" else prompt}
                | {"macro_f1": macro_f1(truth[test], found)}
                | {"auc": round(roc_auc_score(truth[test], scores), 3)}
                | {"posts_per_second": round(rate, 1)}
            )
    record("zero-shot", rows)
