import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from sklearn.metrics import f1_score
from support.commands import ROOT
from support.encoders import emotion_posts, health_posts
from support.histories import users
from support.servers import QuietHandler, serving

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.data.corpora.catalogue import CORPORA
from hmc_emotion.evaluation.scores import macro_f1
from hmc_emotion.experiments.report_page import verdicts
from hmc_emotion.experiments.run_records import aligned_outcomes, read_records
from hmc_emotion.experiments.studies import Study
from hmc_emotion.model_folder import read_metrics
from hmc_emotion.training.neural import NeuralMethod
from hmc_emotion.training.settings import PRESETS

ODD_NAME = "<b>weak</b> & 100% | slow_"


@pytest.fixture
def study(tiny, health_csv, tmp_path):
    def write(**changes):
        described = {
            "corpora": ["posts.csv"],
            "encoders": [tiny()],
            "seeds": 3,
            "settings": {"learning_rate": 6e-3, "num_train_epochs": 2, "bf16": False},
            "methods": {"baseline": None, ODD_NAME: {"method": "baseline", "learning_rate": 1e-6}},
        }
        shutil.copy(health_csv, tmp_path)
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(described | changes, sort_keys=False))
        return tmp_path / "study.yaml"

    return write


def test_the_report_follows_from_the_records(study, tmp_path, cli):
    out = tmp_path / "out"
    assert "Runs to do: 6" in cli("compare", study(), "--output_dir", out, "--dry_run").out
    assert not out.exists()
    cli("compare", study(), "--output_dir", out)

    records, table = read_records(out), pd.read_csv(out / "report.csv")
    scores = [record["test"]["macro_f1"] for record in records]
    assert macro_f1(aligned_outcomes(records).sum(axis=0)) == pytest.approx(scores)
    assert table["mean"].tolist() == pytest.approx([sum(scores[:3]) / 3, sum(scores[3:]) / 3])
    assert table["sd"][0] == pytest.approx(stats.tstd(scores[:3]))
    assert table["p_t_test"][1] == pytest.approx(stats.ttest_ind(scores[3:], scores[:3]).pvalue)
    assert table["low"][1] < table["difference"][1] < table["high"][1] < 0

    assert sorted(path.name for path in out.iterdir()) == [
        "records.jsonl",
        *(f"report.{each}" for each in ("csv", "html", "md", "tex")),
    ]
    written = {path.suffix: path.read_text() for path in out.iterdir()}
    assert "<b>" not in written[".html"].partition("<script>")[0] + written[".md"] + written[".tex"]
    assert r"\& 100\% \textbar{} slow\_" in written[".tex"]
    assert "is worse than baseline by both tests" in written[".html"]
    assert not any(
        private in "".join(written.values())
        for private in [str(tmp_path.parent), *health_posts()["text"]]
    )


def test_a_study_resumes_from_its_records_alone_and_notices_changes(study, tmp_path, capsys):
    hmc_emotion.compare(study(seeds=2), tmp_path / "first")
    elsewhere = tmp_path / "elsewhere"
    (elsewhere / "out").mkdir(parents=True)
    (elsewhere / "out/records.jsonl").write_bytes(
        (tmp_path / "first/records.jsonl").read_bytes()[:-200]
    )  # as after a kill
    for path in (study(), tmp_path / "posts.csv"):
        shutil.copy(path, elsewhere)

    def states(**overrides):
        return (
            hmc_emotion.compare(
                elsewhere / "study.yaml", elsewhere / "out", dry_run=True, **overrides
            )
            .runs["state"]
            .tolist()
        )

    assert states() == ["done", "done", "to do", "done", "to do", "to do"]
    hmc_emotion.compare(elsewhere / "study.yaml", elsewhere / "out", keep_weights=True)
    assert len(read_records(elsewhere / "out")) == 6
    assert len([hmc_emotion.load(folder) for folder in (elsewhere / "out/models").iterdir()]) == 3
    (elsewhere / "study.yaml").write_text(study().read_text().replace("1.0e-06", "2.0e-06"))
    assert states() == ["done"] * 3 + ["to do"] * 3
    assert "changed for 3 recorded runs" in capsys.readouterr().err
    health_posts(seed=4).to_csv(elsewhere / "posts.csv")
    assert states() == ["to do"] * 6


def test_scores_over_all_folds_and_from_probabilities_cost_no_training(study, tmp_path):
    words = {"methods": {"words": {"method": "features", "features": "concepts"}}, "settings": {}}
    folds = hmc_emotion.compare(study(splits="folds", **words), tmp_path / "folds")
    posts, row = folds.probabilities, folds.results.iloc[0]
    answers = posts.filter(like="p_").to_numpy()
    assert sorted(posts["post"]) == list(range(240))
    assert row["pooled"] == pytest.approx(
        f1_score(posts["label"], answers.argmax(1), average="macro")
    )
    assert row["pooled_low"] < row["pooled"] < row["pooled_high"]
    assert row["log_loss"] == pytest.approx(
        -np.log(answers[range(240), posts["label"]]).mean(), 0.01
    )

    seeds = hmc_emotion.compare(study(**words), tmp_path / "seeds")
    means = seeds.probabilities.groupby(["post", "label"])[["p_0", "p_1", "p_2"]].mean()
    together = f1_score(
        means.index.get_level_values(1), means.to_numpy().argmax(1), average="macro"
    )
    assert seeds.results["ensemble"][0] == pytest.approx(together)


def test_records_of_earlier_training_never_pass_for_current_ones(study, tmp_path, monkeypatch):
    def states(seeds=1, **options):
        described = study(seeds=seeds, methods=["baseline"])
        return (
            hmc_emotion.compare(described, tmp_path / "out", max_steps=1, **options)
            .runs["state"]
            .tolist()
        )

    assert states() == ["done"]
    monkeypatch.setattr(NeuralMethod, "version", NeuralMethod.version + 1)
    assert states() == ["outdated"]
    assert "(outdated)" in (tmp_path / "out/report.md").read_text()
    assert states(seeds=2, dry_run=True) == ["to do", "to do"]
    assert states(refresh=True) == states() == ["done"]


def test_a_start_that_knows_held_out_posts_is_named_as_the_cause(study, quick, tmp_path):
    few = quick(split_seed=5, train_size=60, max_steps=1)
    earlier = hmc_emotion.train("baseline", output_dir=tmp_path / "earlier", **few).output_dir
    methods = {"baseline": None, "further": {"method": "baseline", "encoder": str(earlier)}}
    with pytest.raises(UserError, match="has learned some of the held-out posts"):
        hmc_emotion.compare(study(seeds=1, methods=methods), tmp_path / "out", dry_run=True)


def test_a_win_by_one_test_alone_is_no_win():
    results = pd.DataFrame(
        {"method": ["new"], "corpus": "flu", "study_encoder": "", "mean": 0.9, "difference": 0.02}
    ).assign(p_bootstrap_holm=0.001, p_t_test_holm=0.42, seeds=5, high=0.0541)
    (said,) = verdicts(Study(corpora=["flu"], methods=["baseline"]), results).values()
    assert said[0] == "No method is shown to be better than baseline."
    assert said[1] == "The intervals rule out gains above 5.4 points."
    assert "the t-test over seeds finds none (p = 0.42)" in said[2]


def test_a_row_with_its_own_encoder_is_named_by_it_and_still_compared(
    study, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr("hmc_emotion.training.neural.DEFAULT_ENCODER", tiny("bert"))
    monkeypatch.setitem(PRESETS, "best", {"encoder": tiny("roberta")})
    methods = {
        "baseline": None,
        "best": {"method": "baseline", "preset": "best"},
        "own": {"method": "baseline", "encoder": tiny("albert")},
        "words": {"method": "features", "features": "tfidf"},
    }
    described = study(encoders=[], seeds=1, methods=methods, settings={})
    compared = hmc_emotion.compare(described, tmp_path / "out", max_steps=1)
    encoders = [*(Path(tiny(name)).name for name in ("bert", "roberta", "albert")), ""]
    assert compared.results["encoder"].tolist() == compared.runs["encoder"].tolist() == encoders
    assert compared.results["difference"].notna().tolist() == [False, True, True, True]
    assert "<h2>posts.csv</h2>" in (tmp_path / "out/report.html").read_text()


def test_scores_on_the_bundled_sample_are_said_to_be_no_results(study, tmp_path, cli):
    described = study(corpora=["demo", "posts.csv"], seeds=1, methods=["baseline"])
    printed = cli("compare", described, "--output_dir", tmp_path / "out", "--max_steps", 1).err
    for text in (printed, (tmp_path / "out/report.md").read_text()):
        assert "The posts of demo are made up" in text


def test_a_tuned_models_card_leaves_the_other_trials_out_of_its_time(study, tmp_path):
    methods = {"baseline": {"search": {"trials": 3, "space": {"dropout": [0.0, 0.1]}}}}
    hmc_emotion.compare(study(seeds=1, methods=methods), tmp_path / "out", keep_weights=True)
    (model,), (record,) = (tmp_path / "out/models").iterdir(), read_records(tmp_path / "out")
    assert 0 < read_metrics(model)["run"]["seconds"] < record["seconds"]


@pytest.mark.parametrize(
    ("splits", "distinct_splits", "test_sets", "searches"),
    [("fixed_test", 3, 1, 1), ("fixed", 1, 1, 1), ("redrawn", 3, 3, 3), ("folds", 3, 3, 3)],
)
def test_methods_share_splits_and_a_search_runs_for_each_test_set(
    study, tmp_path, capsys, splits, distinct_splits, test_sets, searches
):
    search = {"trials": 2, "space": {"learning_rate": [6e-3]}}
    methods = {
        "baseline": {"learning_rate": 1e-7, "search": search},
        "twin": {"method": "baseline", "tuned_as": "baseline", "dropout": 0},
    }
    hmc_emotion.compare(study(splits=splits, methods=methods), tmp_path / "out")
    records = read_records(tmp_path / "out")
    fingerprints = [record["fingerprints"]["split"] for record in records]
    assert fingerprints[:3] == fingerprints[3:]
    assert len(set(fingerprints)) == distinct_splits
    assert len({record["test_predictions"]["position_steps"] for record in records}) == test_sets
    assert capsys.readouterr().err.count("Trial 1 of 2") == searches
    assert [record["tuned"] for record in records] == [{"learning_rate": 6e-3}] * 6


def test_a_diverged_run_does_not_stop_the_study(study, tmp_path):
    methods = {"wild": {"method": "baseline", "learning_rate": 1e20}, "baseline": None}
    results = hmc_emotion.compare(study(seeds=1, methods=methods), tmp_path / "out").results
    assert results["state"].tolist() == ["diverged", "done"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 3}, "seed: unknown key"),
        ({"splits": "random"}, "splits: Input should be"),
        ({"splits": "folds", "seeds": 1}, "a fold for each seed"),
        ({"methods": ["baseline", "fusoin"]}, "Unknown method 'fusoin'"),
        ({"methods": {"baseline": {"search": {"trails": 2}}}}, "search.trails: unknown key"),
        (
            {"methods": {"baseline": None, "b": {"method": "baseline", "preset": "paper"}}},
            "split posts.csv differently",
        ),
        ({"methods": {"baseline": {"tuned_as": "other"}}}, "tuned_as must name"),
        ({"baseline": "other"}, "not among the methods"),
        ({"corpora": ["typo.csv"]}, "typo.csv: no such file"),
        ({"settings": {"push_to_hub": True}}, "cannot set push_to_hub"),
    ],
)
def test_a_wrong_study_is_refused_before_it_starts(study, tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        hmc_emotion.compare(study(**changes), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def write_made_up_corpora(root):
    """Every named corpus, in its own layout."""

    def save(corpus, name, frame, **dialect):
        (root / corpus).mkdir(parents=True, exist_ok=True)
        frame.to_csv(root / corpus / name, index=False, **dialect)

    for seed, corpus in enumerate(
        CORPORA[name]
        for name in (
            "rhmd2022",
            "ill2021",
            "phm2017",
            "flu2013",
            "hmc2019",
            "self2020",
            "news_headlines",
        )
    ):
        codes = list(corpus.labels) or ["no", "clear"]
        frame = health_posts(48, seed).assign(
            id=range(48), disease="flu", label=codes * (48 // len(codes))
        )
        frame = frame.assign(
            story=range(48), **dict.fromkeys(["url", "publisher", "host", "time"], "x")
        )
        if corpus.needs_texts or not corpus.has_layout:
            save(corpus.name, "mine.csv", frame)
        names = [file.name for file in corpus.files] or ["all.txt"] * corpus.has_layout
        for part, name in enumerate(names):
            rows = frame.iloc[part :: len(names)]
            dialect = (
                {"sep": corpus.delimiter, "header": False, "columns": corpus.columns}
                if corpus.columns
                else {}
            )
            save(corpus.name, name, rows, **dialect)
    for name in ("cssrs500", "empath"):
        (root / name).mkdir()
    people = users().replace({"label": {"1": "Ideation", "0": "Supportive"}})
    people.to_json(root / "cssrs500/users.jsonl", orient="records", lines=True)
    (root / "empath/categories.tsv").write_text("fear\tscared\tbed\njoy\thappy\tdisco\n")
    for part in range(3):
        frame = emotion_posts(40, part + 10)
        save(
            "semeval2018",
            CORPORA["semeval2018"].files[part].name,
            frame.rename(columns={"text": "Tweet"}),
            sep="\t",
        )
        coded = frame[["text"]].assign(codes=["2", "14,25", "17", "27"] * 10, id="x")
        save("goemotions", CORPORA["goemotions"].files[part].name, coded, sep="\t", header=False)


@pytest.fixture
def made_up_corpora(tmp_path, monkeypatch):
    class NoDownloads(QuietHandler):
        def do_GET(self):
            self.reply(404)

    write_made_up_corpora(tmp_path / "data")
    monkeypatch.setenv("HMC_EMOTION_DATA", str(tmp_path / "data"))
    with serving(NoDownloads) as url:
        monkeypatch.setenv("HMC_EMOTION_MIRROR", url)
        yield tmp_path / "data"


@pytest.mark.parametrize("path", sorted(ROOT.glob("recipes/*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_study_runs(made_up_corpora, tiny, tmp_path, path):
    described = yaml.safe_load(path.read_text())
    described["encoders"] = [tiny("roberta" if "encoders" in described else "bert")]
    planned = hmc_emotion.compare(described, tmp_path / "out", dry_run=True, seeds=2).runs
    assert set(planned["state"]) == {"to do"}
    described["corpora"] = described["corpora"][: 2 if path.stem == "transfer" else 1]
    results = hmc_emotion.compare(
        described,
        tmp_path / "out",
        seeds=2 if described["splits"] == "folds" else 1,
        trials=2,
        max_steps=1,
        bf16=False,
    ).results
    assert set(results["state"]) == {"done"}
    assert set(results["method"]) == set(described["methods"])
    assert results["difference"].isna().sum() == len(described["corpora"]) * len(
        described["encoders"]
    )


def test_a_missing_corpus_shows_as_missing_and_keeps_its_earlier_records(
    made_up_corpora, tiny, tmp_path
):
    described = {
        "corpora": ["self2020", "rhmd2022", "flu2013"],
        "methods": ["baseline"],
        "seeds": 1,
    }
    for name in ("self2020", "rhmd2022", "flu2013"):
        shutil.rmtree(made_up_corpora / name)
        if name != "self2020":
            results = hmc_emotion.compare(
                described, tmp_path / "out", encoder=tiny(), max_steps=1
            ).results
            assert results["state"].tolist() == ["missing", "missing", "done"]
    assert "| baseline | missing | missing | " in (tmp_path / "out/report.md").read_text()
    assert len(json.dumps(read_records(tmp_path / "out"))) < 2000
