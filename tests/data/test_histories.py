import pandas as pd
import pytest
from support.encoders import health_posts
from support.histories import as_rows, users, write_xml

from hmc_emotion import UserError
from hmc_emotion.data.formats.cells import split_history
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.splits import split_posts


def contents(data, **options):
    posts = load_posts(data, DataOptions(**options))
    labels = [posts.label_names[target] for target in posts.targets]
    histories = zip(labels, map(split_history, posts.texts), strict=True)
    return dict(zip(posts.frame["user"], histories, strict=True))


def test_every_layout_gives_the_same_histories(users_jsonl, tmp_path):
    people, rows = users(), as_rows(users())
    expected = {row.user: (row.label, row.posts) for row in people.itertuples()}
    shuffled = rows.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "table.csv", sep=";", index=False, date_format="%d/%m/%Y %H:%M")
    people.to_parquet(tmp_path / "lists.parquet")
    for user, own in rows.groupby("user"):
        write_xml(tmp_path / f"whole/{user}.xml", user, own)
        for chunk in range(1, 11):
            part = own[len(own) * (chunk - 1) // 10 : len(own) * chunk // 10]
            write_xml(tmp_path / f"chunked/chunk {chunk}/{user}_{chunk}.xml", user, part)
    truth = "".join(f"{row.user}\t {row.label}\r\n" for row in people.itertuples())
    (tmp_path / "whole/risk_golden_truth.txt").write_text(truth)
    (tmp_path / "labels.txt").write_text(truth)

    for name in (users_jsonl, "table.csv", "lists.parquet", "whole"):
        assert contents(tmp_path / name) == expected
    assert contents(pd.read_parquet(tmp_path / "lists.parquet")) == expected
    assert contents(tmp_path / "chunked", truth=str(tmp_path / "labels.txt")) == expected
    with pytest.raises(UserError, match="--truth"):
        load_posts(tmp_path / "chunked")
    (tmp_path / "chunked").rename(tmp_path / "whole/chunked")
    with pytest.raises(UserError, match=r"repeats .*u0-0\.xml"):
        load_posts(tmp_path / "whole")


def test_a_missing_chunk_is_an_error(tmp_path, capsys):
    (tmp_path / "truth.txt").write_text("a 1\nb 0\n")
    rows = as_rows(users())
    for chunk in (1, 2, 3):
        for user in "ab":
            write_xml(tmp_path / f"chunk{chunk}/{user}_{chunk}.xml", user, rows[chunk : chunk + 1])
    assert len(load_posts(tmp_path)) == 2
    assert "end at chunk 3" in capsys.readouterr().err
    for gone, named in (("chunk3/b_3.xml", "3 of b"), ("chunk1/a_1.xml", "1 of a")):
        (tmp_path / gone).unlink()
        with pytest.raises(UserError, match=f"lacks chunk {named}"):
            load_posts(tmp_path)


def test_no_user_is_on_two_sides():
    parts = split_posts(load_posts(as_rows(users()))).parts.values()
    assert sorted(user for part in parts for user in part.frame["user"]) == sorted(users()["user"])


def test_tweets_with_labels_of_their_own_stay_posts():
    tweets = health_posts().assign(date="2020-01-01")
    for authors in (range(240), [row // 4 for row in range(240)]):
        assert not load_posts(tweets.assign(user=authors)).of_users
    assert not load_posts(as_rows(users()), DataOptions(histories=False)).of_users


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("label", "1", "another label"), ("user", " ", "no user"), ("date", None, "no date")],
)
def test_a_wrong_cell_is_named(column, value, message):
    rows = as_rows(users())
    rows.loc[1, column] = value
    with pytest.raises(UserError, match=f"row 1: .*{message}"):
        load_posts(rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><INDIVIDUAL><ID>&b;</ID></INDIVIDUAL>', "entities"),
        ("<INDIVIDUAL><ID>a & b</ID></INDIVIDUAL>", "not valid XML.*line 1"),
        ("<html></html>", "has no ID"),
    ],
)
def test_bad_xml_is_refused(tmp_path, content, message):
    (tmp_path / "subject.xml").write_text(content)
    with pytest.raises(UserError, match=message):
        load_posts(tmp_path)


def test_cssrs500_is_as_published(real_data):
    posts = load_posts("cssrs500")
    assert (posts.label_counts(), len(posts.single)) == ({"at-risk": 293, "control": 207}, 9_127)
