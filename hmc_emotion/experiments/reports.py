"""A study's results as Markdown, CSV, LaTeX and one HTML page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.experiments.report_page import report_page, verdicts
from hmc_emotion.experiments.results import baseline_of
from hmc_emotion.experiments.studies import Study
from hmc_emotion.markup import latex_text, markdown_text
from hmc_emotion.storage import write_text

Rows = list[list[str]]
_SPLITS = {
    "fixed_test": "The test set is fixed; training and validation sets are redrawn for each seed.",
    "fixed": "All seeds share one split.",
    "redrawn": "The whole split is redrawn for each seed.",
    "folds": "Each seed tests one fold of a cross-validation.",
}
_FURTHER = (
    "From each run's stored answers. Pooled: one macro-F1 over all posts of all folds. Ensemble: "
    "the macro-F1 of the seeds' mean probabilities. A lower log loss is better."
)


def write_reports(study: Study, results: pd.DataFrame, caveat: str, folder: Path) -> None:
    tables = [
        (
            "Test macro-F1 in percent: mean ± standard deviation over seeds. "
            f"{_SPLITS[study.splits]} {caveat}".strip(),
            summary_rows(results),
        ),
        (
            f"Differences from {baseline_of(study)}, in points. The 95% intervals allow for "
            "other test posts and, given several, other seeds. The "
            "bootstrap p-value resamples the test posts, paired across methods; the two-sample "
            "t-test is over seeds, and undefined unless their scores vary. In brackets: after "
            "Holm's correction for all comparisons in this table.",
            detail_rows(results),
        ),
    ]
    if len(more := further_rows(results)) > 1:
        tables.append((_FURTHER, more))
    write_table(results, folder / "report.csv")
    markdown = [f"# {markdown_text(study.title)}\n"]
    for name, sentences in verdicts(study, results).items():
        markdown += [markdown_text(f"{name}: {' '.join(sentences)}") + "\n"] * bool(sentences)
    markdown += [_markdown(*table) for table in tables]
    write_text(folder / "report.md", "\n".join(markdown))
    latex = ["% Needs \\usepackage{booktabs}.\n", *(_latex(*table) for table in tables)]
    write_text(folder / "report.tex", "\n".join(latex))
    page = report_page(study, results, tables)
    write_text(folder / "report.html", page)


def summary_rows(results: pd.DataFrame) -> Rows:
    """Methods down, corpora across, as papers print it."""
    corpora, several = list(results["corpus"].unique()), results["study_encoder"].nunique() > 1
    rows = [["Method", *corpora]]
    for (encoder, method), group in results.groupby(["study_encoder", "method"], sort=False):
        cells = {row.corpus: _score(row) for row in group.itertuples()}
        name = f"{method} ({_short(encoder)})" if several else str(method)
        rows.append([name, *(cells.get(corpus, "") for corpus in corpora)])
    return rows


def detail_rows(results: pd.DataFrame) -> Rows:
    rows = [
        [
            "Method",
            "Corpus",
            "Encoder",
            "Seeds",
            "Test size",
            "Macro-F1",
            "95% interval of the mean",
            "Difference",
            "95% interval",
            "p, bootstrap",
            "p, t-test",
        ]
    ]
    for row in results.itertuples():
        comparison = [""] * 4
        if pd.notna(row.difference):
            comparison = [
                f"{100 * row.difference:+.2f}",
                f"{100 * row.low:+.2f} to {100 * row.high:+.2f}",
                _p_value(row.p_bootstrap, row.p_bootstrap_holm),
                _p_value(row.p_t_test, row.p_t_test_holm),
            ]
        sizes = [str(row.seeds), f"{row.test_posts:,.0f}" if row.seeds else ""]
        interval = f"{100 * row.mean_low:.2f} to {100 * row.mean_high:.2f}" if row.seeds else ""
        score = [_score(row), interval]
        rows.append([row.method, row.corpus, _short(row.encoder), *sizes, *score, *comparison])
    return rows


def further_rows(results: pd.DataFrame) -> Rows:
    """Only the columns that some method has."""
    rows = results.dropna(subset=["pooled", "log_loss"], how="all")
    shown = (
        rows[["pooled", "pooled_low", "pooled_high", "ensemble"]]
        .map(lambda score: f"{100 * score:.2f}", na_action="ignore")
        .astype(str)
    )
    table = pd.DataFrame(
        {
            "Method": rows["method"],
            "Corpus": rows["corpus"],
            "Encoder": rows["encoder"].map(_short),
            "Pooled": shown["pooled"],
            "95% interval": shown["pooled_low"] + " to " + shown["pooled_high"],
            "Ensemble": shown["ensemble"],
            "Log loss": rows["log_loss"].map("{:.3f}".format, na_action="ignore"),
        }
    ).dropna(axis=1, how="all")
    return [list(table), *table.astype(object).fillna("").to_numpy().tolist()]


def _short(encoder: object) -> str:
    return str(encoder).split("/")[-1]


def _score(row: Any) -> str:
    if not row.seeds:
        return str(row.state)
    spread = "" if pd.isna(row.sd) else f" ± {100 * row.sd:.2f}"
    note = {"done": "", "outdated": " (outdated)"}.get(row.state, f" (some {row.state})")
    return f"{100 * row.mean:.2f}{spread}{note}"


def _p_value(plain: float, corrected: float) -> str:
    shown = ["<0.001" if p_value < 0.0005 else f"{p_value:.3f}" for p_value in (plain, corrected)]
    return "undefined" if pd.isna(plain) else "{} ({})".format(*shown)


def _markdown(caption: str, rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in rows]
    return "\n".join(
        [markdown_text(caption), "", lines[0], "|---" * len(rows[0]) + "|", *lines[1:], ""]
    )


def _latex(caption: str, rows: Sequence[Sequence[str]]) -> str:
    lines = [" & ".join(map(latex_text, row)) + r" \\" for row in rows]
    parts = [
        *(r"\begin{table*}", r"\centering\small", rf"\caption{{{latex_text(caption)}}}"),
        *(
            rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}",
            r"\toprule",
            lines[0],
            r"\midrule",
            *lines[1:],
        ),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""),
    ]
    return "\n".join(parts).replace("±", r"$\pm$")
