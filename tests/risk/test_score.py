import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmc_emotion import UserError, risk_score

CASES = json.loads(Path(__file__).with_name("metric_cases.json").read_text())["cases"]
MIXED = pd.DataFrame(CASES[0]["subjects"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_scores_are_those_of_erisks_evaluators(case, tmp_path, cli):
    pd.DataFrame(case["subjects"]).to_csv(tmp_path / "d.csv", sep=";", decimal=",", index=False)
    scores = json.loads(cli("risk", "score", tmp_path / "d.csv", "--json").out)
    assert scores == pytest.approx(case["expected"] | {"subjects": len(case["subjects"])}, abs=1e-9)


@given(st.permutations(range(12)))
def test_row_order_does_not_matter_even_with_ties(order):
    tied = MIXED.assign(score=MIXED["score"].round())
    assert risk_score(tied.iloc[order]) == pytest.approx(risk_score(tied))


@pytest.mark.parametrize(
    ("column", "value"),
    [("label", 2), ("decision", ""), ("k", 0), ("score", "x"), ("subject", "s001")],
)
def test_a_wrong_cell_is_named(column, value):
    table = MIXED.astype(object)
    table.loc[1, column] = value
    with pytest.raises(UserError, match=f"row 1: .*{column}"):
        risk_score(table)
