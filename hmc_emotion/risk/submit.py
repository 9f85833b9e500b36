"""`risk submit`: answer an eRisk server round by round, with a run for each rule."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import safe_open
from safetensors.numpy import save_file

from hmc_emotion.arrays import Array
from hmc_emotion.data.formats.cells import readable
from hmc_emotion.data.formats.writing import check_output, write_table
from hmc_emotion.data.options import OutsideFiles
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.load import load
from hmc_emotion.notices import count, notice
from hmc_emotion.options import build, convert
from hmc_emotion.outputs import writing
from hmc_emotion.risk.replay import Every
from hmc_emotion.risk.rules import DEFAULT_EVERY, DEFAULT_RULE, AtRisk, Rule, Watch
from hmc_emotion.risk.server import Discussion, Protocol, Server, Writing, retrying
from hmc_emotion.storage import FORMAT_VERSION, check_format, digest, exclusive, replacing


@dataclass
class Subject:
    totals: Array  # the sum of their posts' evidence
    watches: list[Watch]  # one for each run
    posts: int = 0
    score: float = 0.0  # unlike a watch's, it goes on changing after an alert


@dataclass
class Task:
    """All that a restart needs, since the server never sends a round twice. It holds no text."""

    job: str
    round: int = -1
    runs_sent: int = 0
    subjects: dict[str, Subject] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        described = {
            nick: vars(each) | {"totals": None, "watches": list(map(vars, each.watches))}
            for nick, each in self.subjects.items()
        }
        state = vars(self) | {"subjects": described, "format_version": FORMAT_VERSION}
        totals = np.stack([each.totals for each in self.subjects.values()])
        with replacing(path) as scratch:
            save_file({"totals": totals}, scratch, {"state": json.dumps(state)})

    @classmethod
    def load(cls, path: Path) -> Task:
        with safe_open(path, "np") as file:
            state, totals = json.loads(file.metadata()["state"]), file.get_tensor("totals").copy()
        check_format(state.pop("format_version"), path)
        for (nick, each), row in zip(state["subjects"].items(), totals, strict=True):
            watches = [Watch(**watch) for watch in each["watches"]]
            state["subjects"][nick] = Subject(**each | {"totals": row, "watches": watches})
        return cls(**state)


def risk_submit(
    model: str | Path | Classifier,
    server: str,
    output: str | Path,
    token: str | None = None,
    rule: Sequence[str] | str | None = None,
    every: int = DEFAULT_EVERY,
    label: Sequence[str] | str | None = None,
    join_late: bool = False,
    protocol: Protocol = "writings",
    overwrite: bool = False,
    **files: Any,
) -> pd.DataFrame:
    """Take part until the server has no more writings, then write the decisions to `output`.

    Args:
        token: The team's token; by default `$ERISK_TOKEN`.
        rule: One for each run that the team has registered.
        join_late: Go on although earlier rounds were answered without this `output`'s saved state.
        protocol: `writings` for the servers of 2019 to 2024, `discussions` for 2025's.
    """
    rules = list(
        map(Rule.parse, [rule] if isinstance(rule, str | float) else rule or [DEFAULT_RULE])
    )
    every, protocol = convert("every", every, Every), convert("protocol", protocol, Protocol)
    if not (token := token or os.environ.get("ERISK_TOKEN")):
        raise UserError("Give the team's token in ERISK_TOKEN, or with --token.")
    outside, remote = build(OutsideFiles, files), Server(server, token, protocol)
    check_output(output)
    classifier = load(model, **outside.outside_files)
    at_risk = AtRisk(classifier, label)
    saved = Path(output).with_name(f".{Path(output).name}.state")
    fingerprint = classifier.fingerprint()

    def job(rules: list[Rule]) -> str:
        return digest(fingerprint, rules, every, at_risk.positions, server.rstrip("/"))

    def answer_a_round() -> bool:
        """False when the task is over. After a failure, it goes on where the last call stopped."""
        if not (writings := remote.writings()):
            return False
        number = writings[0].number
        if number < task.round or (number > task.round + 1 and not join_late):
            raise UserError(
                f"The server is at round {number}, but {saved} expects round {task.round + 1}. "
                "Give the --output of the earlier rounds, or --join_late to do without them."
            )
        # An earlier try may have answered this round, and a server may refuse a repeat.
        may_have_them = number == task.round or task.round < 0
        if number > task.round:
            notice(f"Round {number}: {count(len(writings), 'writing')}.")
            _take_in(task, writings, classifier, at_risk, rules, every)
            task.save(saved)
        elif task.runs_sent == len(rules):
            task.runs_sent = 0  # so that the same command would offer them all again
            task.save(saved)
            raise UserError(
                "The server waits for more runs. Give one --rule for each run of the team, "
                "with a new --output."
            )
        while task.runs_sent < len(rules):
            remote.submit(task.runs_sent, _answers(task), may_have_them)
            task.runs_sent += 1
            task.save(saved)
        return True

    with (
        writing("risk submit", [output], overwrite, outside.read_files()),
        exclusive(saved.with_suffix(".lock"), output),
    ):
        task = Task.load(saved) if saved.exists() else Task(job(rules))
        if rule is None and task.job == job([Rule.parse("paper")]):  # release 0.1.0's default
            rules = [Rule.parse("paper")]
            notice(f"Going on with the rule {rules[0]}, with which this task began.")
        if task.job != job(rules):
            raise UserError(
                f"{saved} is of another model, rule or server. Repeat that command to resume, "
                "or choose another --output."
            )
        while retrying()(answer_a_round):
            pass
        if not task.subjects:
            raise UserError("The server has no writings for this token: the task may be over.")
        decisions = _decisions(task, rules)
        write_table(decisions, output)
        saved.unlink()
    return decisions


def _take_in(
    task: Task,
    writings: list[Writing | Discussion],
    classifier: Classifier,
    at_risk: AtRisk,
    rules: list[Rule],
    every: int,
) -> None:
    posts = [readable(each.text) for each in writings]
    for each, evidence in zip(writings, classifier.evidence(posts), strict=True):
        new = Subject(np.zeros_like(evidence), [Watch() for _ in rules])
        subject = task.subjects.setdefault(each.nick, new)
        subject.totals += evidence
        subject.posts += 1
    outputs = classifier.from_evidence(np.stack([each.totals for each in task.subjects.values()]))
    writers = {each.nick for each in writings}
    for (nick, subject), signal in zip(
        task.subjects.items(), at_risk.signals(outputs), strict=True
    ):
        subject.score = signal[0]
        # A history's end shows only when a round comes without it.
        is_due = subject.posts % every == 0 or nick not in writers
        for rule, watch in zip(rules, subject.watches, strict=True):
            if is_due and watch.k < subject.posts:
                watch.decide(rule, subject.posts, *signal)
    task.round, task.runs_sent = writings[0].number, 0


def _answers(task: Task) -> list[dict[str, Any]]:
    return [
        {"nick": nick, "decision": each.watches[task.runs_sent].decision, "score": each.score}
        for nick, each in task.subjects.items()
    ]


def _decisions(task: Task, rules: list[Rule]) -> pd.DataFrame:
    return pd.DataFrame(
        {"run": run, "rule": str(rule), "subject": nick, **vars(each.watches[run])}
        for run, rule in enumerate(rules)
        for nick, each in task.subjects.items()
    ).drop(columns="streak")
