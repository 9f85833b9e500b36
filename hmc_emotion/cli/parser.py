"""The commands and their arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from hmc_emotion import __version__
from hmc_emotion.cli import commands
from hmc_emotion.cli.flags import Parser, add_options
from hmc_emotion.data.options import DataOptions, OutsideFiles, ReadOptions
from hmc_emotion.methods import METHODS
from hmc_emotion.surveillance.options import TrendOptions
from hmc_emotion.training.settings import Settings

_MODEL = "general, general-multilingual, a model folder or a Hub id"
_DATA = "a corpus name, a file, a folder of splits or a Hub dataset id"
_READING = "reading the posts"
_OUTSIDE = "files that the model was trained with"
_RULE = "label or a threshold, then x and how many times running (default: label)"
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


def make_parser() -> Parser:
    parser = Parser(
        prog="hmc-emotion",
        description="Tell real reports of ill health in social-media posts from news and figures "
        "of speech.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    add = partial(_add_command, subparsers)

    demo = add(commands.demo)
    demo.add_argument("--model", metavar="MODEL", help="label with this one, such as general")
    demo.add_argument("--output_dir", metavar="DIR", help="default: runs/demo")

    _add_json(add(commands.corpora))

    inspect = add(commands.inspect)
    inspect.add_argument("data", metavar="DATA", help=_DATA)
    inspect.add_argument(
        "--overlap", dest="other", metavar="DATA", help="count the posts shared with this"
    )
    inspect.add_argument("--encoder", help="whose tokens to count (default: all-MiniLM-L6-v2)")
    inspect.add_argument("--conflicts", metavar="FILE", help="write repeats whose labels conflict")
    _add_overwrite(inspect)
    _add_json(inspect)
    add_options(inspect, DataOptions, _READING)

    _add_training(add(commands.train))

    evaluate = add(commands.evaluate)
    evaluate.add_argument("model", metavar="MODEL", help=_MODEL)
    evaluate.add_argument("--data", required=True, help=f"{_DATA}, or several", **_SEVERAL)
    evaluate.add_argument("--errors", metavar="FILE", help="write the wrongly labelled posts here")
    evaluate.add_argument("--by", metavar="COLUMN", help="also score each of its values")
    _add_overwrite(evaluate)
    _add_json(evaluate)
    add_options(evaluate, DataOptions, _READING)

    predict = add(commands.predict)
    predict.add_argument("model", metavar="MODEL", help=_MODEL)
    _add_input_and_output(predict)
    predict.add_argument(
        "--conditions",
        nargs="?",
        const=True,
        metavar="FILE",
        help="add the illnesses and symptoms that each post names, from your own table if given",
    )
    predict.add_argument(
        "--engine", choices=["local", "ray"], help="ray: on the cluster at RAY_ADDRESS"
    )

    search = add(commands.search)
    search.add_argument(
        "--trials",
        type=int,
        metavar="N",
        help="in all, over every worker and restart (default: 15)",
    )
    search.add_argument("--space", help="default, paper, or a YAML file")
    search.add_argument(
        "--storage", metavar="URL", help="SQLite or PostgreSQL, to share the study between workers"
    )
    _add_training(search, "[--trials N] ")

    compare = add(
        commands.compare, epilog="Any flag of `train` overrides that setting in every run."
    )
    compare.set_defaults(takes_trainer_flags=True)
    compare.add_argument("study", metavar="STUDY.yaml", help="corpora, methods, encoders and seeds")
    compare.add_argument(
        "--output_dir", metavar="DIR", required=True, help="for the records and the report"
    )
    compare.add_argument(
        "--dry_run", action="store_true", help="list the runs and estimate their time"
    )
    compare.add_argument("--keep_weights", action="store_true", help="keep each new run's model")
    compare.add_argument("--refresh", action="store_true", help="do outdated runs again")
    compare.add_argument("--seeds", type=int, metavar="N", help="in place of the study's seeds")
    compare.add_argument("--trials", type=int, metavar="N", help="in place of each search's trials")

    distill = add(commands.distill, epilog="The flags of `train baseline` work too.")
    distill.set_defaults(takes_trainer_flags=True)
    _add_data_and_folder(distill, needs_data=True)
    distill.add_argument("--encoder", help="the student (default: all-MiniLM-L6-v2)")

    export = add(commands.export)
    _add_data_and_folder(export)
    export.add_argument(
        "--preset", choices=["fastest"], help="a bag of words answers the posts that it is sure of"
    )
    export.add_argument("--precision", choices=["int8", "fp32"], help="default: int8")

    for command in (distill, export):
        command.add_argument("model", metavar="MODEL", help=_MODEL)
        command.add_argument(
            "--unlabelled", metavar="INPUT", nargs="+", help="posts like those that you will label"
        )
        command.add_argument(
            "--unlabelled_posts", metavar="N", help="how many of them to sample (default: 20,000)"
        )

    ensemble = add(commands.ensemble)
    ensemble.add_argument("models", metavar="MODEL", nargs="+", help="two or more")
    _add_data_and_folder(ensemble)

    trend = add(commands.trend)
    trend.add_argument("model", metavar="MODEL", help=_MODEL)
    trend.add_argument("posts", metavar="INPUT", nargs="+", help="dated posts, or predict's output")
    trend.add_argument("--label", required=True, help="one label, or any of several", **_SEVERAL)
    trend.add_argument("--output_dir", metavar="DIR", required=True, help="for trend.csv and .html")
    _add_overwrite(trend)
    add_options(trend, TrendOptions, "reading and counting the posts")

    serve = add(commands.serve)
    serve.add_argument("model", metavar="MODEL|PROJECT", help=f"{_MODEL}; or a project")
    serve.add_argument("--port", help="default: the first free one from 7860")
    add_options(serve, OutsideFiles, _OUTSIDE)

    explain = add(commands.explain)
    explain.add_argument("model", metavar="MODEL", help=_MODEL)
    explain.add_argument("--output_dir", metavar="DIR", help="default: explanation")
    explain.add_argument("--top", metavar="N", help="how many for each label (default: 10)")
    _add_overwrite(explain)
    add_options(explain, OutsideFiles, _OUTSIDE)

    about_label = "Label a dump's most useful posts, alone or in a team."
    _add_labelling(subparsers.add_parser("label", help=about_label, description=about_label))

    about_risk = "Early risk detection over users' histories: a research instrument."
    _add_risk(subparsers.add_parser("risk", help=about_risk, description=about_risk))

    by_url = add(commands.label_by_url)
    by_url.add_argument(
        "--rules", metavar="FILE.yaml", required=True, help="the sections of each label"
    )
    by_url.add_argument("--url_column", help="default: url, or else the links in the text")
    _add_input_and_output(by_url)

    _add_input_and_output(add(commands.metamap_input), "a text file")

    push = add(commands.push)
    push.add_argument("model", metavar="MODEL", help=_MODEL)
    push.add_argument("repo_id", metavar="REPO_ID", help="such as your-name/flu-mentions")
    push.add_argument("--public", action="store_true", help="repositories are private otherwise")
    push.add_argument("--dry_run", action="store_true", help="list what would be sent and deleted")
    push.add_argument(
        "--overwrite_card", action="store_true", help="replace a card that was edited on the Hub"
    )
    push.add_argument("--overwrite", action="store_true", help="replace another tool's model there")
    push.add_argument("--hub_token", dest="token", help="default: from `hf auth login` or HF_TOKEN")
    return parser


def _add_command(subparsers: Any, run: Callable[..., None], name: str = "", **options: Any) -> Any:
    name = name or run.__name__.replace("_", "-")
    command = subparsers.add_parser(name, help=run.__doc__, description=run.__doc__, **options)
    command.set_defaults(run=run)
    return command


def _add_subcommands(parser: Any, family: str, *names: str) -> list[Any]:
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    return [_add_command(subparsers, getattr(commands, f"{family}_{name}"), name) for name in names]


def _add_labelling(label: Any) -> None:
    start, batch, add, status = _add_subcommands(label, "label", "start", "next", "add", "status")
    for command in (start, batch, add, status):
        command.add_argument("project", metavar="PROJECT", help="a folder")
    start.add_argument("posts", metavar="INPUT", nargs="+", help="files, folders or globs")
    start.add_argument("--model", help="guides the choice of posts (default: a ready model)")
    start.add_argument("--labels", help="your label names (default: the model's)", **_SEVERAL)
    start.add_argument("--notes", metavar="FILE.yaml", help="what each label means")
    start.add_argument("--seed", metavar="N", help="draws the sample (default: 0)")
    batch.add_argument("--posts", metavar="N", help="how many (default: 50)")
    batch.add_argument("--output", metavar="BATCH", required=True, help="such as batch.xlsx")
    kinds = batch.add_mutually_exclusive_group()
    kinds.add_argument("--audit", action="store_true", help="a random sample, to measure with")
    kinds.add_argument("--disagreements", action="store_true", help="the posts to settle")
    batch.add_argument("--annotator", metavar="NAME", help="who will label them")
    _add_overwrite(batch)
    add.add_argument("batches", metavar="BATCH", nargs="+", help="or any table of labelled posts")
    add.add_argument("--annotator", metavar="NAME", help="default: the one that it was written for")
    add.add_argument("--label_column", help="default: label")
    for command in (start, add):
        add_options(command, ReadOptions, _READING)
    _add_json(status)


def _add_risk(risk: Any) -> None:
    replay, tune, score, submit = _add_subcommands(
        risk, "risk", "replay", "tune", "score", "submit"
    )
    for command in (replay, tune, submit):
        command.add_argument("model", metavar="MODEL", help=_MODEL)
        command.add_argument("--every", metavar="N", help="decide every N posts (default: 5)")
        command.add_argument("--label", help="the model's labels that mean risk", **_SEVERAL)
    for command in (replay, tune):
        command.add_argument(
            "histories", metavar="HISTORIES", help="eRisk XML, a table or a corpus"
        )
        add_options(command, DataOptions, _READING)
    for command in (replay, submit):
        command.add_argument("--output", metavar="FILE", required=True, help="for the decisions")
        _add_overwrite(command)
    replay.add_argument("--rule", help=_RULE)
    tune.add_argument("--metric", help="latency_weighted_f1 (default), f1, erde_5 or erde_50")
    score.add_argument("decisions", metavar="DECISIONS", help="subject, label, decision, k, score")
    _add_json(score)
    submit.add_argument("--server", metavar="URL", required=True, help="what precedes /getwritings")
    submit.add_argument(
        "--token", help="default: the variable ERISK_TOKEN, which `ps` does not show"
    )
    submit.add_argument("--rule", help=f"one for each run: {_RULE}", **_SEVERAL)
    submit.add_argument("--protocol", help="writings (2019 to 2024; default) or discussions (2025)")
    submit.add_argument("--join_late", action="store_true", help="do without the earlier rounds")
    add_options(submit, OutsideFiles, _OUTSIDE)


def _add_data_and_folder(command: Any, needs_data: bool = False) -> None:
    command.add_argument(
        "--data",
        required=needs_data,
        help="the labelled posts that the model was trained from",
        **_SEVERAL,
    )
    command.add_argument(
        "--output_dir", metavar="DIR", required=True, help="folder for the new model"
    )
    command.add_argument(
        "--overwrite_output_dir", action="store_true", help="replace an earlier run there"
    )
    add_options(command, DataOptions, _READING)


def _add_input_and_output(
    command: Any, output: str = "the extension sets the format; - prints CSV"
) -> None:
    command.add_argument(
        "posts", metavar="INPUT", nargs="+", help="files, folders, globs, or - for standard input"
    )
    command.add_argument("--output", metavar="FILE", required=True, help=output)
    _add_overwrite(command)
    add_options(command, ReadOptions, _READING)


def _add_overwrite(command: Any) -> None:
    command.add_argument(
        "--overwrite", action="store_true", help="replace a file that this command did not write"
    )


def _add_json(command: Any) -> None:
    command.add_argument(
        "--json", dest="as_json", action="store_true", help="print one JSON object"
    )


def _add_training(command: Any, more_usage: str = "") -> None:
    command.usage = f"%(prog)s METHOD --data DATA --output_dir DIR {more_usage}[flags]"
    command.epilog = (
        "Any flag of transformers.TrainingArguments works too, such as --learning_rate, "
        "--num_train_epochs, --per_device_train_batch_size and --seed."
    )
    command.set_defaults(takes_trainer_flags=True)
    command.add_argument("method", metavar="METHOD", choices=METHODS, help=", ".join(METHODS))
    command.add_argument("--config", metavar="FILE.yaml", help="settings, which flags override")
    command.add_argument("--data", help=f"{_DATA}; several are pooled", **_SEVERAL)
    add_options(command, DataOptions, _READING)
    add_options(command, Settings, "training")
    for name, method in METHODS.items():
        add_options(command, method.options_class, f"{name}, beside those above that apply")
