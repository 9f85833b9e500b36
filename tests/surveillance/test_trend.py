import numpy as np
import pandas as pd
import pytest
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.data.formats import cells
from hmc_emotion.surveillance import dated_posts


def stream():
    """Weeks from Monday 1 January 2024 with 10% and 60% health posts, and none between them."""
    health, others = (part for _, part in health_posts(900, 7).groupby(lambda row: row % 3 != 1))
    weeks = {"2024-01-07 23:30": (20, 180), "2024-01-15 00:10": (120, 80)}
    parts = [
        pd.concat([health.sample(ill, random_state=0), others.sample(well, random_state=0)]).assign(
            date=date
        )
        for date, (ill, well) in weeks.items()
    ]
    return pd.concat(parts, ignore_index=True).assign(
        region=["North", "=south()", "north ", ""] * 100
    )


@pytest.fixture
def run(trained, tmp_path):
    def trend(posts, method="baseline", label="health", **options):
        if isinstance(posts, pd.DataFrame):
            posts.to_csv(tmp_path / "posts.csv", index=False)
            posts = tmp_path / "posts.csv"
        return hmc_emotion.trend(
            trained(method).output_dir, posts, label, tmp_path / "out", **options
        )

    return trend


def test_the_command_writes_the_curve_with_its_gap_and_no_post(trained, tmp_path, cli):
    extra = pd.DataFrame(
        {"text": ["RT @a: doctor bed", "", "undated"], "date": ["2024-01-09"] * 2 + [""]}
    )
    pd.concat([stream(), extra]).to_csv(tmp_path / "posts.csv", index=False)
    words = ["trend", trained("multitask").output_dir, tmp_path / "posts.csv", "--label", "health"]
    assert "1 row as retweets" in cli(*words, "--output_dir", tmp_path / "out").err
    table = pd.read_csv(tmp_path / "out/trend.csv")
    assert ",".join(table) == "period,posts,share,low,high,uncorrected_share,estimated_posts"
    assert table["period"].tolist() == ["2024-01-01", "2024-01-08", "2024-01-15"]
    assert table["posts"].tolist() == [200, 0, 200]
    np.testing.assert_allclose(table["share"], [0.1, np.nan, 0.6], atol=0.05)
    np.testing.assert_allclose(table["estimated_posts"], 200 * table["share"], atol=0.06)
    written = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert set(written) == {"trend.csv", "trend.html"}
    assert "<strong>192 posts" in written["trend.html"]
    assert not any(text in content for text in stream()["text"] for content in written.values())


def test_chunks_and_predicted_files_give_the_same_curve(run, trained, tmp_path, monkeypatch):
    expected = run(stream(), method="multitask", by="region").details
    assert expected.groupby("group")["posts"].sum().to_dict() == {
        "": 100,
        "=south()": 100,
        "North": 200,
    }
    assert "'=south()" in (tmp_path / "out/trend.csv").read_text()
    assert expected.filter(like="emotion_").notna().any().tolist() == [True] * 4
    hmc_emotion.predict(
        trained("multitask").output_dir, tmp_path / "posts.csv", tmp_path / "p.xlsx"
    )
    monkeypatch.setattr(cells, "CHUNK_ROWS", 50)
    for posts in (stream(), tmp_path / "p.xlsx"):
        found = run(posts, method="multitask", by="region").details
        pd.testing.assert_frame_equal(found, expected, atol=1e-4)
    with pytest.raises(UserError, match="this model gives other probabilities"):
        run(tmp_path / "p.xlsx")


def test_periods_follow_the_zone_and_labels_add_up(run):
    aware = stream().assign(date=stream()["date"] + "Z")
    days = run(aware, every="day", timezone="Asia/Tokyo").table.query("posts > 0")
    assert days["period"].tolist() == ["2024-01-08", "2024-01-15"]
    one, rest = (
        run(aware, label=x, every="month").table for x in ("health", ["news", "figurative"])
    )
    assert (one["share"] + rest["share"]).tolist() == pytest.approx([1])


def test_an_input_that_is_replaced_gives_no_curve_and_spoils_no_later_one(
    run, tmp_path, monkeypatch
):
    expected, fill_journal = run(stream()).table, dated_posts.fill_journal
    (tmp_path / "out/trend.csv").unlink()

    def replace_first(*arguments):
        swapped = stream().assign(text=stream()["text"][::-1].tolist())
        swapped.to_csv(tmp_path / "posts.csv", index=False)
        fill_journal(*arguments)

    with monkeypatch.context() as patch, pytest.raises(UserError, match="changed while"):
        patch.setattr(dated_posts, "fill_journal", replace_first)
        run(stream())
    assert not (tmp_path / "out/trend.csv").exists()
    pd.testing.assert_frame_equal(run(stream()).table, expected)


def test_an_impossible_date_does_not_stop_the_curve(run, capsys):
    posts = stream()
    posts.loc[3, "date"] = "1970-01-01"
    assert run(posts).table["posts"].sum() == len(posts) - 1
    assert "1 row with an impossible date. The first: " in capsys.readouterr().err


def test_own_calibration_data_corrects_what_the_model_misses(run):
    def with_slang(posts):  # half of the health posts now read as figures of speech
        hidden = (posts["label"] == "health") & (posts["text"].str.len() % 2 == 0)
        return posts.assign(
            text=posts["text"].mask(
                hidden, posts["text"].str.replace("doctor|bed|pills", "disco", regex=True)
            )
        )

    sample = with_slang(health_posts(900, 8))
    last = run(with_slang(stream()), calibration_data=sample).table.iloc[-1]
    assert last["uncorrected_share"] < last["low"] < 0.6 < last["high"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "flu"}, "unknown label 'flu'"),
        ({"by": "text"}, "not of posts"),
        ({"timezone": "Mars"}, "Unknown time zone"),
        ({"date_column": "text"}, "row 2: cannot read the date"),
        ({"method": "emotion"}, "one label"),
    ],
)
def test_a_mistake_writes_nothing(run, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        run(stream(), **options)
    assert not (tmp_path / "out").exists()


def test_posts_that_the_model_cannot_read_stay_out_of_the_curve(trained, tmp_path, cli):
    english = health_posts(30, seed=4)["text"].tolist()
    posts = pd.DataFrame(
        {"text": english + ["インフルエンザで熱がある"] * 30, "date": "2024-01-01"}
    )
    posts.to_csv(tmp_path / "posts.csv", index=False)
    model = trained().output_dir
    hmc_emotion.predict(model, tmp_path / "posts.csv", tmp_path / "predicted.csv")
    for name in ("posts.csv", "predicted.csv"):
        said = cli(
            "trend", model, tmp_path / name, "--label", "health", "--output_dir", tmp_path / "o"
        )
        assert "Left out 30 posts. The model cannot read" in said.err
        assert pd.read_csv(tmp_path / "o/trend.csv")["posts"].tolist() == [30]
