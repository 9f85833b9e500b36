import pandas as pd
import pytest

import hmc_emotion
from hmc_emotion import UserError

RULES = "medical: [health, business/pharma]\nother: [Sport, /business/]\n"
LINKS = {
    "https://example.com/Health/2020/story": "medical",
    "http://health.example.com/story": "medical",
    "https://example.com/business/pharma/story": "medical",
    "https://example.com/news/sport?from=/health/": "other",
    "https://example.com/healthy-profits/story": "",
    "https://health.com/story": "",
    "https://www.health.co.uk/story": "",
    "https://health.example.co.uk/story": "medical",
    "https://example.com/sport/health/story": "",
    "https://[broken/health/": "",
}


@pytest.mark.parametrize("in_text", [False, True])
def test_posts_get_the_label_of_their_section(tmp_path, cli, in_text):
    posts = (
        {"text": [f"Read this ({link})." for link in LINKS]}
        if in_text
        else {"id": 1, "URL": list(LINKS)}
    )
    pd.DataFrame(posts).to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "rules.yaml").write_text(RULES)
    printed = cli(
        "label-by-url",
        tmp_path / "in.csv",
        "--rules",
        tmp_path / "rules.yaml",
        "--output",
        tmp_path / "out.csv",
    )
    assert pd.read_csv(tmp_path / "out.csv", keep_default_na=False)["label"].tolist() == list(
        LINKS.values()
    )
    assert printed.out.split()[2:] == ["medical", "4", "other", "1", "(none)", "5"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"a": ["health"], "b": ["Health"]}, "under two labels"),
        ({"a": {"x": 1}}, "valid list"),
        ({"a": "sport"}, "No link was found"),
    ],
)
def test_wrong_rules_are_refused(tmp_path, rules, message):
    (tmp_path / "in.csv").write_text("text\nhttps://t.co/abc\n")
    with pytest.raises(UserError, match=message):
        hmc_emotion.label_by_url(tmp_path / "in.csv", rules, tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
