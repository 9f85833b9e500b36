"""Results, for a person or a program, on stdout."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

Report = Mapping[str, Any]

_TOKENS = (
    "Tokens: mean {mean:.0f}, median {median:.0f}, longest {max:,}; "
    "{share_over_128:.1%} over 128, {share_over_512:.1%} over 512"
)
_REPEATS = (
    "Rows that repeat an earlier post: {repeats:,}\n"
    "Repeated posts with conflicting labels: {conflicting_groups:,} (rows: {conflicting_rows:,})"
)
_OVERLAP = "Posts shared with the other data: {posts:,} (rows: {rows:,} here, {other_rows:,} there)"
_EMOTION_SCORES = "micro-F1 {micro_f1:.3f}, Jaccard {jaccard:.3f}"


def json_object(report: Report) -> None:
    print(json.dumps(report, indent=2))


def table(rows: Sequence[Sequence[object]], text_columns: int = 1) -> None:
    """The first `text_columns` are set to the left, and the numbers after them to the right."""
    cells = [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(padded).rstrip())


def frame(rows: Any, text_columns: int = 1) -> None:
    table([list(rows.columns), *rows.to_numpy().tolist()], text_columns)


def measures(report: Report) -> None:
    table(list(report.items()))


def labelled_posts(posts: Sequence[str], labels: Sequence[str], probabilities: Any) -> None:
    rows = zip(posts, labels, probabilities.max(axis=1).tolist(), strict=True)
    table([("post", "label", "probability"), *rows], text_columns=2)


def corpora(states: Report) -> None:
    rows = [[name, each["state"], each["about"], each["terms"]] for name, each in states.items()]
    table([["corpus", "state", "posts", "terms"], *rows], text_columns=4)
    for name, each in states.items():
        if each["remedy"]:
            print(f"\n{name}: {each['remedy']}")


def inspection(report: Report) -> None:
    usable = report["rows"] - report["unusable_rows"]
    lacking = "a text or a label" if report["labels"] else "a text"
    print(f"{report['rows']:,} rows, {report['unusable_rows']:,} of them without {lacking}\n")
    if report["labels"]:
        shares = [[name, rows, f"{rows / usable:.1%}"] for name, rows in report["labels"].items()]
        table([["label", "rows", "share"], *shares])
        print()
    else:
        print("No labels. If a column holds them, name it with --label_column.")
        if report["platforms"]:
            print(f"Read as: {', '.join(report['platforms'])}")
        if languages := [f"{rows:,} {name}" for name, rows in report["languages"].items()]:
            print(f"Commonest languages: {', '.join(languages)}")
        print(f"Reposts: {report['reposts']:,}")
    if splits := [f"{rows:,} {name}" for name, rows in report["splits"].items()]:
        print(f"Own splits: {', '.join(splits)}")
    if tokens := report["tokens"]:
        print(_TOKENS.format(**tokens))
    repeats, conflicts = _REPEATS.format(**report).splitlines()
    print(f"{repeats}\n{conflicts}" if report["labels"] else repeats)
    if overlap := report.get("overlap"):
        print(_OVERLAP.format(**overlap))


def scores(report: Report) -> None:
    unit = report["unit"]
    others = (
        f"accuracy {report['accuracy']:.3f}"
        if "accuracy" in report
        else _EMOTION_SCORES.format(**report)
    )
    print(
        f"Macro-F1 {report['macro_f1']:.3f} (95% interval {_span(report['macro_f1_interval'])}), "
        f"{others}, on {report['rows']:,} {unit}\n"
    )
    rows = [
        [
            name,
            each["precision"],
            each["recall"],
            each["f1"],
            _span(each["f1_interval"]),
            each["support"],
        ]
        for name, each in report["per_class"].items()
    ]
    table([["label", "precision", "recall", "F1", "95% interval", unit], *rows])
    for key, title in (("by_corpus", "corpus"), ("by", "group")):
        if groups := report.get(key):
            print()
            rows = [
                [name, each["macro_f1"], _span(each["macro_f1_interval"]), each["rows"]]
                for name, each in groups.items()
            ]
            table([[title, "macro-F1", "95% interval", unit], *rows])
    if matrix := report.get("confusion_matrix"):
        names = list(report["per_class"])
        print()
        table(
            [
                ["true \\ predicted", *names],
                *([name, *row] for name, row in zip(names, matrix, strict=True)),
            ]
        )


def run(finished: Any) -> None:
    from hmc_emotion.processes import is_main_process

    if not is_main_process():
        return
    if finished.metrics["run"]["scored_on"]["sample"]:
        print("No scores are shown: the bundled sample is made up, so they would be no results.")
    elif "test" in finished.metrics:
        record = finished.metrics["run"]
        whose = ", of the model that it was made from" * (
            "inherits_scores" in record.get("export", {})
        )
        print(("Cross-validation" if "cross_validated" in record else "Test set") + whose)
        scores(finished.metrics["test"])
        print()
    print(f"The model is in {finished.output_dir}")


def project(status: Report) -> None:
    print(
        "{labelled:,} of {posts:,} posts are labelled, {drawn_at_random:,} of them drawn at "
        "random. Skipped: {skipped:,}.\n".format(**status)
    )
    table([["label", "posts"], *status["labels"].items()])
    if len(status["annotators"]) > 1:
        print()
        table([["annotator", "labels"], *status["annotators"].items()])
    if agreed := status["agreement"]:
        print(
            f"\nAgreement on {agreed['posts']:,} shared posts: {agreed['share']:.0%}; "
            f"Krippendorff's alpha {_cell(agreed['alpha'])} "
            f"(95% interval {_span(agreed['alpha_interval'])})."
        )
    if unsettled := status["disagreements"]:
        print(f"Disagreements to settle, with `label next --disagreements`: {unsettled:,}.")
    if curve := status["curve"]:
        print()
        rows = [[each["labels"], each["macro_f1"], _span(each["interval"])] for each in curve]
        table([["labels", "macro-F1", "95% interval"], *rows], text_columns=0)
    print(f"\n{status['advice']}")


def plan(runs: Any) -> None:
    table([list(runs.columns), *runs.round({"minutes": 1}).astype(str).to_numpy().tolist()], 5)
    hours, minutes = divmod(round(runs["minutes"].sum()), 60)
    print(f"\nRuns to do: {(runs['state'] == 'to do').sum()}, in roughly {hours} h {minutes} min.")


def comparison(results: Any) -> None:
    from hmc_emotion.experiments.reports import detail_rows, further_rows

    table(detail_rows(results), text_columns=3)
    if len(more := further_rows(results)) > 1:
        print()
        table(more, text_columns=3)


def _cell(value: object) -> str:
    if value is None or value != value:  # NaN
        return "undefined"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _span(bounds: Sequence[float]) -> str:
    return f"{bounds[0]:.3f} to {bounds[1]:.3f}"
