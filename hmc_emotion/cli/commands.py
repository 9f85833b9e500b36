"""Each command calls one function of the package and prints its result. Docstrings are `--help`."""

from typing import Any

import hmc_emotion
from hmc_emotion.cli import printing
from hmc_emotion.notices import count, notice


def demo(output_dir: str = "runs/demo") -> None:
    """Train a fusion model on a bundled sample, and label a few posts."""
    from hmc_emotion.training.demo import DEMO_POSTS, demo_model

    classifier = hmc_emotion.load(demo_model(output_dir))
    printing.labelled_posts(
        DEMO_POSTS, classifier.predict(DEMO_POSTS), classifier.predict_proba(DEMO_POSTS)
    )
    notice(
        f"Label your own posts: hmc-emotion predict {output_dir} posts.csv --output labelled.csv"
    )


def corpora(as_json: bool = False) -> None:
    """List the corpora known by name, and what each still needs."""
    from hmc_emotion.data.corpus_files import corpus_states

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


def export(**arguments: Any) -> None:
    """Write a model as int8 ONNX, for fast prediction on a CPU."""
    printing.run(hmc_emotion.export(**arguments))


def label_by_url(**arguments: Any) -> None:
    """Label news posts by the site section in their link."""
    printing.table([["label", "rows"], *hmc_emotion.label_by_url(**arguments).items()])


def metamap_input(**arguments: Any) -> None:
    """Write posts as MetaMap's input, one `id|text` line each."""
    notice(
        f"Wrote {count(hmc_emotion.metamap_input(**arguments), 'post')} to {arguments['output']}."
    )


def push(**arguments: Any) -> None:
    """Publish a model to the Hub."""
    pushed = hmc_emotion.push(**arguments)
    printing.table([[name, f"{size:,} bytes"] for name, size in pushed.files.items()])
    if arguments.get("dry_run"):
        notice(f"Nothing was sent. These files would go to {pushed.url}.")
