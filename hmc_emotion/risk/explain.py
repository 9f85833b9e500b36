"""`explain`: the sub-emotions that weigh most in a `bose` model, with their lexicon words."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from hmc_emotion.charts import BLUE
from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.errors import UserError
from hmc_emotion.features.sub_emotions import BagOfSubEmotions
from hmc_emotion.inference.bose_classifier import BoseClassifier
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.load import load
from hmc_emotion.options import convert
from hmc_emotion.outputs import writing
from hmc_emotion.plots import figure
from hmc_emotion.storage import replacing

_WORDS_SHOWN = 5


def explain(
    model: str | Path | Classifier,
    output_dir: str | Path | None = None,
    top: int = 10,
    overwrite: bool = False,
    **files: Any,
) -> pd.DataFrame:
    """For each label, its `top` sub-emotions or n-grams of them, by their weight in the SVM.

    Args:
        output_dir: A folder for `sub_emotions.csv` and `sub_emotions.png`.
        files: `lexicon` and `word_vectors`, where the model was trained with files of yours.
    """
    classifier, top = load(model, **files), convert("top", top, PositiveInt)
    if not isinstance(classifier, BoseClassifier) or classifier.config["bag"] == "words":
        raise UserError("`explain` needs a `bose` model of sub-emotions or emotions.")
    lexicon, bag = classifier.lexicon(), classifier.bag
    members = bag.members(lexicon) if isinstance(bag, BagOfSubEmotions) else lexicon
    weights = classifier.arrays["weight"] - classifier.arrays["weight"].mean(axis=0)
    rows = []
    for label, own in zip(classifier.labels, weights, strict=True):
        for column in np.argsort(-own, kind="stable")[: min(top, np.sum(own > 0))]:
            names = [classifier.config["symbols"][each] for each in bag.ngram_symbols(column)]
            shown = -(-_WORDS_SHOWN // len(names))
            words = " + ".join(", ".join(members[name][:shown]) for name in names)
            rows.append((label, " ".join(names), words, float(own[column])))
    table = pd.DataFrame(rows, columns=["label", "sub_emotions", "words", "weight"])
    if output_dir:
        outputs = [Path(output_dir, f"sub_emotions.{kind}") for kind in ("csv", "png")]
        with writing("explain", outputs, overwrite):
            write_table(table, outputs[0])
            _draw(table, outputs[1])
    return table


def _draw(table: pd.DataFrame, path: Path) -> None:
    labels = table.groupby("label", sort=False).head(25).groupby("label", sort=False)
    height = 0.6 * len(labels) + 0.26 * labels.size().sum() + 0.4
    with replacing(path) as scratch, figure(scratch, 11, height) as canvas:
        panels = canvas.subplots(
            len(labels), sharex=True, squeeze=False, height_ratios=labels.size().tolist()
        )[:, 0]
        for axes, (label, rows) in zip(panels, labels, strict=True):
            names = rows["words"].str[:70] + "  (" + rows["sub_emotions"] + ")"
            axes.barh(range(len(rows)), rows["weight"], tick_label=names.tolist(), color=BLUE)
            axes.set(title=f"Towards {label}", ylim=(len(rows) - 0.5, -0.5))
        panels[-1].set_xlabel("Weight in the SVM")
