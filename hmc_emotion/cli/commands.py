"""Each command calls one function of the package and prints its result. Docstrings are `--help`."""

from typing import Any

import hmc_emotion
from hmc_emotion.cli import printing
from hmc_emotion.notices import count, notice


def demo(model: str | None = None, output_dir: str = "runs/demo") -> None:
    """Label a few posts, with --model or with a fusion model trained on a bundled sample."""
    from hmc_emotion.experiments.demo import DEMO_POSTS, demo_model

    classifier = hmc_emotion.load(model or demo_model(output_dir))
    printing.labelled_posts(
        DEMO_POSTS, classifier.predict(DEMO_POSTS), classifier.predict_proba(DEMO_POSTS)
    )
    mine = f"hmc-emotion predict {model or output_dir} posts.jsonl --output labelled_posts.csv"
    notice(f"Label your own: {mine}")


def corpora(as_json: bool = False) -> None:
    """List the corpora known by name, and what each still needs."""
    from hmc_emotion.data.corpora.corpus_files import corpus_states

    (printing.json_object if as_json else printing.corpora)(corpus_states())


def inspect(as_json: bool = False, **arguments: Any) -> None:
    """Show rows, labels, token lengths, repeats and overlap."""
    (printing.json_object if as_json else printing.inspection)(hmc_emotion.inspect(**arguments))


def train(**arguments: Any) -> None:
    """Train a model. After a kill, the same command resumes."""
    printing.run(hmc_emotion.train(**arguments))


def evaluate(as_json: bool = False, **arguments: Any) -> None:
    """Score a model on labelled posts that it has not learned from."""
    (printing.json_object if as_json else printing.scores)(hmc_emotion.evaluate(**arguments))


def predict(**arguments: Any) -> None:
    """Label posts. After a kill, the same command resumes."""
    rows = hmc_emotion.predict(**arguments)
    notice(f"Wrote {count(rows, 'row')} to {arguments['output']}.")


def search(**arguments: Any) -> None:
    """Find good settings with Optuna, and keep the best model."""
    printing.run(hmc_emotion.search(**arguments).best)


def compare(**arguments: Any) -> None:
    """Run a study of corpora, methods, encoders and seeds, and report on it."""
    comparison = hmc_emotion.compare(**arguments)
    if arguments.get("dry_run"):
        printing.plan(comparison.runs)
    else:
        printing.comparison(comparison.results)
        notice(f"The report is {comparison.output_dir / 'report.html'}, and .md, .csv and .tex.")


def distill(**arguments: Any) -> None:
    """Train a small, fast student on a model's answers."""
    printing.run(hmc_emotion.distill(**arguments))


def ensemble(**arguments: Any) -> None:
    """Make one model of several, which answers with the mean of their probabilities."""
    printing.run(hmc_emotion.ensemble(**arguments))


def export(**arguments: Any) -> None:
    """Write a model as int8 ONNX, for fast prediction on a CPU."""
    printing.run(hmc_emotion.export(**arguments))


def label_start(**arguments: Any) -> None:
    """Make a project from a dump."""
    folder = hmc_emotion.label_start(**arguments)
    notice(f"Label them with `hmc-emotion serve {folder}`, or `hmc-emotion label next {folder}`.")


def label_next(**arguments: Any) -> None:
    """Write a batch of posts to label in a spreadsheet."""
    posts, output = count(hmc_emotion.label_next(**arguments), "post"), arguments["output"]
    notice(f"Wrote {posts} to {output}. Fill in `label`, and give the file to `label add`.")


def label_add(**arguments: Any) -> None:
    """Store the labels of filled-in batches."""
    notice(f"Stored {count(hmc_emotion.label_add(**arguments), 'label')}.")


def label_status(as_json: bool = False, **arguments: Any) -> None:
    """Show progress, agreement and the learning curve."""
    (printing.json_object if as_json else printing.project)(hmc_emotion.label_status(**arguments))


def label_by_url(**arguments: Any) -> None:
    """Label news posts by the site section in their link."""
    printing.table([["label", "rows"], *hmc_emotion.label_by_url(**arguments).items()])


def metamap_input(**arguments: Any) -> None:
    """Write posts as MetaMap's input, one `id|text` line each."""
    notice(
        f"Wrote {count(hmc_emotion.metamap_input(**arguments), 'post')} to {arguments['output']}."
    )


def trend(**arguments: Any) -> None:
    """Follow a label's share of dated posts, corrected for the model's errors."""
    folder = hmc_emotion.trend(**arguments).output_dir
    notice(f"The curve is in {folder / 'trend.html'}, and its figures in {folder / 'trend.csv'}.")


def serve(**arguments: Any) -> None:
    """Try a model, or label a project's posts, in your browser: on this machine only."""
    hmc_emotion.serve(**arguments)


def explain(**arguments: Any) -> None:
    """List a bose model's most telling sub-emotions, with their words."""
    folder = arguments.setdefault("output_dir", "explanation")
    printing.frame(hmc_emotion.explain(**arguments), text_columns=3)
    notice(f"The table and its plot are in {folder}.")


def risk_replay(**arguments: Any) -> None:
    """Feed users' histories to a model in order, and raise alerts."""
    users = count(len(hmc_emotion.risk_replay(**arguments)), "user")
    notice(f"Wrote the decisions on {users} to {arguments['output']}.")


def risk_tune(**arguments: Any) -> None:
    """Find the best alert rule on validation users."""
    rules = hmc_emotion.risk_tune(**arguments)
    shown = ["rule", "precision", "recall", "f1", "erde_5", "erde_50", "latency_weighted_f1"]
    printing.frame(rules[shown].head(10))
    every = f" --every {arguments['every']}" if "every" in arguments else ""
    print(f"\nThe best is --rule {rules['rule'][0]}{every}")


def risk_score(as_json: bool = False, **arguments: Any) -> None:
    """Score decisions by eRisk's measures."""
    (printing.json_object if as_json else printing.measures)(hmc_emotion.risk_score(**arguments))


def risk_submit(**arguments: Any) -> None:
    """Answer an eRisk server, round by round. After a kill, the same command resumes."""
    hmc_emotion.risk_submit(**arguments)
    notice(f"The task is over. The decisions that were sent are in {arguments['output']}.")


def push(**arguments: Any) -> None:
    """Publish a model to the Hub."""
    pushed = hmc_emotion.push(**arguments)
    sent = [[name, f"{size:,} bytes"] for name, size in pushed.files.items()]
    printing.table([*sent, *([name, "deleted"] for name in pushed.deleted)])
    if arguments.get("dry_run"):
        who = "public" if arguments.get("public") else "private"
        notice(f"Nothing was sent. These files would go to {pushed.url}, as a {who} repository.")
