import pandas as pd
import pytest

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.features.conditions import Conditions


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("Influenza again, coughing and THROWING UP", "cough|flu|vomiting"),
        ("#FluSeason #fuckcancer #heartattack", "cancer|flu|heart attack"),
        ("Alzhiemer's and diabtes", "alzheimer's|diabetes"),
        ("hay fever, or stomach flu", "hay fever|stomach bug"),
        ("a cold beer in the Great Depression, in addition", ""),
        ("the #influencer is fluent @flu http://a.b/cancer", ""),
    ],
)
def test_names_are_gathered(post, expected):
    assert Conditions().of(post) == expected


def test_predict_adds_those_of_a_users_list(trained, tmp_path, cli):
    (tmp_path / "list.csv").write_text(
        'condition,terms\nILI,"flu, fever"\n,bieber fever\nili,cough'
    )
    (tmp_path / "in.txt").write_text("coughs\nBieber fever\ncancer\n")
    words = ["predict", trained().output_dir, tmp_path / "in.txt", "--output", tmp_path / "o.jsonl"]
    for given, expected in (
        ([], ["cough", "fever", "cancer"]),
        ([tmp_path / "list.csv"], ["ILI", "", ""]),
    ):
        cli(*words, "--conditions", *given)
        assert pd.read_json(tmp_path / "o.jsonl", lines=True)["conditions"].tolist() == expected
    (tmp_path / "list.csv").write_text("condition\na|b")
    with pytest.raises(UserError, match="row 2"):
        hmc_emotion.predict(*words[1:3], tmp_path / "o.csv", conditions=tmp_path / "list.csv")
