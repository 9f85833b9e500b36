"""The bundled list of conditions against the keyword that each post of a corpus was collected by.

A post often names a second illness too, and that counts against precision here.
"""

import pandas as pd
from harness import record

from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.options import DataOptions
from hmc_emotion.features.conditions import SEPARATOR, Conditions

NAMES = {"alzheimer": "alzheimer's", "parkinson": "parkinson's"}

if __name__ == "__main__":
    conditions, rows = Conditions(), []
    for corpus in ("phm2017", "ill2021"):
        posts = load_posts(corpus, DataOptions(by="disease"))
        keywords = posts.frame["by"].replace(NAMES).to_numpy()
        named = pd.Series(map(conditions.of, posts.texts)).str.split(SEPARATOR, regex=False)
        for name in sorted(set(keywords)):
            found, true = (
                named.map(lambda each, name=name: name in each).to_numpy(),
                keywords == name,
            )
            scores = {"precision": true[found].mean(), "recall": found[true].mean()}
            rows.append({"corpus": corpus, "condition": name, "posts": int(true.sum())} | scores)
    record("conditions", pd.DataFrame(rows).round(3).to_dict("records"))
