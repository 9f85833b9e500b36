import json
import logging

import pytest
from support.histories import users
from support.servers import QuietHandler, serving

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.risk import server

TOKEN, RULES, NEW = "s3cret-token", ["label", "0.6x2"], users(20, seed=1)


class Erisk:
    """`faults` maps a request's number to a status, or to `lost` for an answer without a reply."""

    def __init__(self, faults, refuses_repeats=False):
        self.faults, self.requests, self.round, self.answers = faults, 0, 0, {}
        self.refuses_repeats = refuses_repeats

    def handler(task):
        class Handler(QuietHandler):
            def do_GET(self):
                task.requests += 1
                fault = task.faults.get(task.requests)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                _, action, token, *run = self.path.split("/")
                if token != TOKEN or isinstance(fault, int):
                    return self.reply(fault or 403)
                if run and task.refuses_repeats and (task.round, int(run[0])) in task.answers:
                    return self.reply(400)
                reply = task.writings() if action == "getwritings" else task.take(run[0], body)
                return None if fault == "lost" else self.reply(200, json.dumps(reply).encode())

            do_POST = do_GET

        return Handler

    def writings(self):
        return [
            {"nick": row.user, "number": self.round, "title": "", "content": post}
            for row in NEW.itertuples()
            for post in row.posts[self.round : self.round + 1]
        ]

    def take(self, run, body):
        self.answers[self.round, int(run)] = json.loads(body)
        self.round += all((self.round, each) in self.answers for each in range(len(RULES)))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(server, "_WAITS", (0, 0))
    monkeypatch.setenv("ERISK_TOKEN", TOKEN)


@pytest.mark.parametrize("refuses_repeats", [False, True])
def test_faults_and_a_restart_change_no_answer(risk_model, tmp_path, cli, caplog, refuses_repeats):
    caplog.set_level(logging.DEBUG)
    faults = {1: 503, 4: "lost", 6: "lost", 9: 500} | dict.fromkeys([14, 15, 16], 503)
    calm, rough = Erisk({}), Erisk(faults, refuses_repeats)
    with serving(calm.handler()) as url:
        sent = hmc_emotion.risk_submit(risk_model(), url, tmp_path / "a.csv", rule=RULES, every=2)
    with serving(rough.handler()) as url:
        words = ["risk", "submit", risk_model(), "--server", url, "--every", 2, "--rule", *RULES]
        said = cli(*words, "--output", tmp_path / "b.csv", code=1).err
        state = (tmp_path / ".b.csv.state").read_bytes()
        assert "--join_late" in cli(*words, "--output", tmp_path / "c.csv", code=2).err
        said += cli(*words, "--output", tmp_path / "b.csv").err
    assert rough.answers == calm.answers
    assert {len(each) for each in calm.answers.values()} == {len(NEW)}
    assert TOKEN not in said + caplog.text + str(state)
    assert b"pills" not in state
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.csv"]
    for run, rule in enumerate(RULES):
        replayed = hmc_emotion.risk_replay(risk_model(), NEW, rule=rule, every=2)
        columns = ["subject", "decision", "k"]
        assert (
            sent[sent["run"] == run][columns].to_numpy().tolist()
            == replayed[columns].to_numpy().tolist()
        )


@pytest.mark.parametrize(
    ("token", "message"), [("wrong token", "status 403"), (TOKEN, "more runs")]
)
def test_a_wrong_token_or_too_few_runs_is_refused(risk_model, tmp_path, token, message):
    with serving(Erisk({}).handler()) as url, pytest.raises(UserError, match=message) as refusal:
        hmc_emotion.risk_submit(risk_model(), url, tmp_path / "d.csv", token)
    assert token not in str(refusal.value)
