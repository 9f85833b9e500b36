import logging

import pytest
from support.erisk import NEW, TOKEN, Erisk
from support.servers import serving

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.risk import server

RULES = ["label", "0.6x2"]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(server, "_FIRST_WAIT_SECONDS", 0)
    monkeypatch.setattr(server, "_TRIES", 5)
    monkeypatch.setenv("ERISK_TOKEN", TOKEN)


@pytest.mark.parametrize("refuses_repeats", [False, True])
def test_faults_and_a_restart_change_no_answer(risk_model, tmp_path, cli, caplog, refuses_repeats):
    caplog.set_level(logging.DEBUG)
    faults = {1: 503, 4: "lost", 6: "lost", 9: 500} | dict.fromkeys(range(16, 21), 503)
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


def test_2025s_threads_give_the_same_decisions_and_these_can_be_scored(risk_model, tmp_path):
    sent = {}
    for protocol in ("writings", "discussions"):
        with serving(Erisk({}).handler()) as url:
            sent[protocol] = hmc_emotion.risk_submit(
                risk_model(), url, tmp_path / f"{protocol}.csv", rule=RULES, protocol=protocol
            )
    assert sent["writings"].equals(sent["discussions"])

    with pytest.raises(UserError, match="--truth"):
        hmc_emotion.risk_score(tmp_path / "writings.csv")
    NEW[["user", "label"]].to_csv(tmp_path / "truth.txt", sep=" ", header=False, index=False)
    runs = hmc_emotion.risk_score(tmp_path / "writings.csv", tmp_path / "truth.txt")["runs"]
    for run, rule in enumerate(RULES):
        replayed = hmc_emotion.risk_score(hmc_emotion.risk_replay(risk_model(), NEW, rule=rule))
        assert runs[run] == pytest.approx({"run": run, "rule": rule} | replayed)
