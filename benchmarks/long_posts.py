"""Rules for a post that is longer than the model reads at once, on RHMD2022's validation posts.

`real`: those that are too long as they are. `buried`: short ones, each put at a random place among
forty comments of GoEmotions. The score is the macro-F1 of `personal` against the rest.
"""

from functools import partial

import numpy as np
from harness import record
from sklearn.metrics import f1_score
from tokenizers import Tokenizer

import hmc_emotion
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.splits import split_posts
from hmc_emotion.inference import long_posts
from hmc_emotion.model_folder import find_tokenizer

BURIED, FILLER = 200, 40

if __name__ == "__main__":
    classifier, random = hmc_emotion.load("general"), np.random.default_rng(0)
    tokenizer = Tokenizer.from_file(str(find_tokenizer("general")))
    tokenizer.no_truncation()
    posts = split_posts(load_posts("rhmd2022")).validation
    texts, truth = np.array(posts.texts, object), posts.targets == posts.label_names.index("health")
    is_long = np.array([len(tokenizer.encode(text)) > classifier.max_length for text in texts])
    comments = np.array(load_posts("goemotions", task="emotion").texts, object)
    buried = [
        " ".join(np.insert(random.choice(comments, FILLER), random.integers(FILLER), text))
        for text in texts[~is_long][:BURIED]
    ]
    cases = {"real": (texts[is_long], truth[is_long]), "buried": (buried, truth[~is_long][:BURIED])}

    background = classifier.outputs(long_posts.BACKGROUND).mean(axis=0)
    personal = classifier.labels.index("personal")
    rules = {
        "first window": lambda rows: rows[0],
        "mean": lambda rows: rows.mean(axis=0),
        "most confident": lambda rows: rows[rows.max(axis=1).argmax()],
    }
    for sure in (0.5, 0.7, 0.8):
        arguments = {"background": background, "labels": 3, "multi_label": False, "sure": sure}
        rules[f"a report over {sure}, else the mean"] = partial(
            long_posts.most_telling, **arguments
        )
    table = {}
    for size in (64, 128):
        long_posts.WINDOW_TOKENS = size
        for case, (long, true) in cases.items():
            parts = (long_posts.windows(text, tokenizer, classifier.max_length) for text in long)
            outputs = [classifier.outputs(each, every_post=True) for each in parts]
            for name, rule in rules.items():
                found = [rule(rows).argmax() == personal for rows in outputs]
                row = table.setdefault((size, name), {"window": size, "rule": name})
                row[f"{case} ({len(true)})"] = round(f1_score(true, found, average="macro"), 3)
    record("long-posts", list(table.values()))
