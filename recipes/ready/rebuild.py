"""Train a ready model again, and put its adapter and its scores in the package.

    python recipes/ready/rebuild.py general

Run it at the top of the checkout. It downloads RHMD2022 and ILL2021, and trains on their default
training splits. The other corpora are only scored, where HMC_EMOTION_DATA has them.
"""

import argparse
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from sklearn.metrics import roc_auc_score

import hmc_emotion
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.pooling import load_pooled
from hmc_emotion.data.posts import Posts
from hmc_emotion.data.seen import ROLES, read_hashes
from hmc_emotion.data.splits import split_posts
from hmc_emotion.errors import MissingCorpusError
from hmc_emotion.evaluation.scores import report
from hmc_emotion.inference import ready
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.export import in_int8
from hmc_emotion.inference.save import held_out_scores
from hmc_emotion.inference.streaming import outputs_with_progress
from hmc_emotion.methods import prepare
from hmc_emotion.model_folder import (
    ADAPTER,
    ADAPTER_WEIGHTS,
    CARD,
    CONFUSION_PICTURE,
    METRICS,
    READY_MODELS,
    WEIGHTS,
    matching,
)
from hmc_emotion.options import read_yaml
from hmc_emotion.run_record import RunRecord
from hmc_emotion.storage import file_digest, write_record

HERE = Path(__file__).parent
MEANINGS = {
    "personal": "the writer, or someone they know, has the illness",
    "discussion": "news, advice or awareness: nobody in particular is said to have it",
    "figurative": "the illness word is a figure of speech, a name or a title",
}
MODEL_WRITTEN = {
    "terms": "Apache-2.0",
    "licence": "apache-2.0",
    "citation": "model-written and model-labelled",
}


def pack(run: Path, job: Any, packaged: Path) -> None:
    """The adapter in half precision, and what else it takes to make a model folder of it."""
    packaged.mkdir(parents=True, exist_ok=True)
    shutil.copy(run / ADAPTER / "adapter_config.json", packaged)
    weights = load_file(run / ADAPTER / ADAPTER_WEIGHTS)
    halves = {name: each.astype(np.float16) for name, each in weights.items()}
    save_file(halves, packaged / ADAPTER_WEIGHTS)
    shutil.copymode(packaged / "adapter_config.json", packaged / ADAPTER_WEIGHTS)
    np.savez(packaged / ready.HASHES, **{role: read_hashes(run, [role]) for role in ROLES})
    recipe = {
        "encoder": job.encoder.name,
        "encoder_weights": file_digest(*matching(job.encoder.folder, WEIGHTS)),
        "labels": job.posts.label_names,
        "max_length": job.max_length,
    }
    (packaged / ready.RECIPE).write_text(json.dumps(recipe, indent=2) + "\n")


def unseen_corpora(labels: list[str], learned: Any) -> dict[str, Posts]:
    """Each without its validation part, which chose the settings, and without posts trained on."""
    sources = {name: (name, HERE / "labels.yaml", None) for name in ("phm2017", "flu2013")}
    medweb = Path(os.environ.get("HMC_EMOTION_DATA", ""), "medweb_ja", "medweb_ja.csv")
    if medweb.is_file():
        sources["medweb_ja"] = (medweb, {"1": "personal", "0": "discussion"}, "any")
    corpora = {}
    for name, (data, label_map, column) in sources.items():
        options = DataOptions(label_map=label_map, label_column=column)
        try:
            posts = load_pooled(data, options, "health", names=labels)
        except MissingCorpusError:
            continue
        chosen_on = split_posts(posts).validation.keys
        corpora[name] = posts.take(~posts.among(np.union1d(chosen_on, learned)))
    return corpora


def personal_or_not(posts: Posts, probabilities: Any) -> dict[str, Any]:
    personal = posts.label_names.index("personal")
    true, found = posts.targets == personal, probabilities.argmax(axis=1) == personal
    scores = report(true.astype(int), found.astype(int), ["the rest", "personal"])
    kept = {name: scores[name] for name in ("rows", "macro_f1", "macro_f1_interval")}
    return kept | {"auc": float(roc_auc_score(true, probabilities[:, personal]))}


def minimal_pairs(classifier: Classifier) -> dict[str, dict[str, int]]:
    """A pair passes if its first post is labelled personal, and its second is not."""
    pairs = pd.read_csv(HERE / "minimal_pairs.tsv", sep="\t", quoting=3)
    first, second = (np.array(classifier.predict(pairs[side])) for side in ("personal", "other"))
    passes = pd.Series((first == "personal") & (second != "personal")).groupby(pairs["kind"])
    return {str(kind): {"pairs": len(each), "passed": int(each.sum())} for kind, each in passes}


def rebuild(name: str, run: Path) -> None:
    config, packaged = HERE / f"{name}.yaml", ready.PACKAGED / name
    if not (run / METRICS).exists():
        hmc_emotion.train("baseline", config=config, output_dir=run)
    job = prepare("baseline", read_yaml(config) | {"output_dir": run})
    record = RunRecord.read(run)
    if record.fingerprints["split"] != job.splits.fingerprint:
        raise SystemExit(f"{run} was trained on other posts. Delete it to train again.")
    pack(run, job, packaged)

    # What users get: the packed weights, in int8 where they have the extra.
    exact = ready.merge(packaged)
    fast = in_int8(exact)
    scores = held_out_scores(exact, job.splits) | {"minimal_pairs": minimal_pairs(exact)}
    scores["unseen"] = {}
    for corpus, posts in unseen_corpora(exact.labels, job.splits.train.keys).items():
        if corpus != "medweb_ja" or name != READY_MODELS[0]:
            outputs = [outputs_with_progress(each, posts.texts, corpus) for each in (exact, fast)]
            in_float, quantised = (personal_or_not(posts, each) for each in outputs)
            agreement = np.mean(outputs[0].argmax(axis=1) == outputs[1].argmax(axis=1))
            int8 = {"macro_f1": quantised["macro_f1"], "agreement": float(agreement)}
            scores["unseen"][corpus] = in_float | {"int8": int8}

    data = [each if each["dataset_id"] else each | MODEL_WRITTEN for each in record.data]
    record = replace(record, data=data, label_meanings=MEANINGS, ready=name)
    write_record(packaged / METRICS, scores | {"run": record.as_json()})
    card = HERE.parents[1] / "model_cards" / name
    card.mkdir(exist_ok=True)
    for file in (CARD, CONFUSION_PICTURE):
        shutil.copyfile(ready.merged_folder(name) / file, card / file)
    print(json.dumps({key: scores[key] for key in ("unseen", "minimal_pairs")}, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", choices=READY_MODELS)
    parser.add_argument("--output_dir", type=Path, help="for the run (default: runs/NAME)")
    args = parser.parse_args()
    rebuild(args.name, args.output_dir or Path("runs", args.name))
