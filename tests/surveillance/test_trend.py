import shutil

import numpy as np
import pandas as pd
import pytest
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.data import stream as streams
from hmc_emotion.data.formats import cells
from hmc_emotion.surveillance.answers import Answers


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
    assert ",".join(table).startswith(
        "period,posts,share,low,high,uncorrected_share,estimated_posts"
    )
    assert table["incomplete"].tolist() == [True, False, True]
    assert table["period"].tolist() == ["2024-01-01", "2024-01-08", "2024-01-15"]
    assert table["posts"].tolist() == [200, 0, 200]
    np.testing.assert_allclose(table["share"], [0.1, np.nan, 0.6], atol=0.05)
    np.testing.assert_allclose(table["estimated_posts"], 200 * table["share"], atol=0.06)
    written = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert set(written) == {"trend.csv", "trend.html"}
    assert "Left out 1 row as retweets." in written["trend.html"]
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
    expected, complete = run(stream()).table, Answers.complete
    shutil.rmtree(tmp_path / "out")
    monkeypatch.setenv("HMC_EMOTION_CACHE", str(tmp_path / "cache"))

    def replace_first(*arguments):
        swapped = stream().assign(text=stream()["text"][::-1].tolist())
        swapped.to_csv(tmp_path / "posts.csv", index=False)
        complete(*arguments)

    with monkeypatch.context() as patch, pytest.raises(UserError, match="changed while"):
        patch.setattr(Answers, "complete", replace_first)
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
        {
            "text": english + [f"インフルエンザで熱が{n}度ある" for n in range(30)],
            "date": "2024-01-01",
        }
    )
    posts.to_csv(tmp_path / "posts.csv", index=False)
    model = trained().output_dir
    hmc_emotion.predict(model, tmp_path / "posts.csv", tmp_path / "predicted.csv")
    for name in ("posts.csv", "predicted.csv"):
        said = cli(
            "trend", model, tmp_path / name, "--label", "health", "--output_dir", tmp_path / "o"
        )
        assert "Left out 30 posts that the model cannot read" in said.err
        assert pd.read_csv(tmp_path / "o/trend.csv")["posts"].tolist() == [30]


def week(number, ill, well=0, **columns):
    """Distinct posts, on the Wednesday of a week counted from 1 January 2024."""
    posts = health_posts(3 * (ill + well), seed=100 + number)
    is_ill = posts["label"] == "health"
    posts = pd.concat([posts[is_ill][:ill], posts[~is_ill][:well]], ignore_index=True)
    day = pd.Timestamp("2024-01-03") + pd.Timedelta(weeks=number)
    ids = [f"t{number}x{row}" for row in range(len(posts))]
    return posts.assign(**{"date": f"{day:%Y-%m-%d}", "id": ids, "author": ids} | columns)


LONG = "doctor pills all night and my fever is back again this week so very bad"
NEW = [f"new{number}" for number in range(300)]
FLOODS = {
    "one text from many accounts": pd.DataFrame({"text": LONG, "id": NEW, "author": NEW}),
    "one text, and no authors": pd.DataFrame({"text": [LONG] * 300}),
    "a short text, and no authors": pd.DataFrame({"text": ["doctor pills"] * 300}),
    "links": pd.DataFrame({"text": [f"doctor pills http://a.b/{n}" for n in NEW], "author": "bot"}),
    "one busy author": week(5, 300, author=["Bot", "bot "] * 150).drop(columns="date"),
    "deleted": pd.DataFrame({"text": "[deleted]", "id": NEW, "author": "[deleted]"}),
    "an overlapping dump": week(0, 20, 380).assign(text=lambda posts: posts["text"] + " again"),
}


def test_a_flood_moves_neither_the_share_nor_its_interval(run):
    weeks = [
        pd.concat([week(0, 20, 380), flood]).assign(date=week(number, 1)["date"][0])
        for number, flood in enumerate([None, *FLOODS.values()])
    ]
    found = run(pd.concat(weeks)).table.set_axis(["clean", *FLOODS])[["share", "low", "high"]]
    moved = (found - found.loc["clean"]).abs().max(axis=1)
    assert moved.pop("a short text, and no authors") < 0.02
    assert moved.max() < 0.005
    every = run(pd.concat(weeks), count_every_post=True).table
    assert every["share"].max() > 0.4
    assert every["posts"].sum() == sum(map(len, weeks)) - 300  # all but [deleted]


def test_many_people_who_write_the_same_few_words_are_a_wave(run):
    wave = pd.DataFrame({"text": "doctor pills", "author": NEW, "date": "2024-01-03"})
    assert run(pd.concat([week(0, 0, 300), wave])).table["share"][0] == pytest.approx(0.5, abs=0.03)


def test_row_numbers_and_placeholders_identify_nobody(run):
    posts = pd.concat([week(n, 20, 80, id=range(100), author="Anonymous") for n in (0, 1)])
    found = run(posts.assign(date="2024-01-03")).table
    assert (found["posts"][0], found["people"][0]) == (200, 200)


def test_next_weeks_dump_costs_its_own_posts_and_changes_no_past_alert(
    trained, tmp_path, monkeypatch
):
    classifier, computed, parsed = hmc_emotion.load(trained().output_dir), [], []
    tokenize, read_chunks = classifier.tokenize, streams.read_chunks
    monkeypatch.setattr(
        classifier, "tokenize", lambda each: computed.extend(each) or tokenize(each)
    )
    monkeypatch.setattr(
        streams, "read_chunks", lambda *given: parsed.append(given[0].path) or read_chunks(*given)
    )
    monkeypatch.setenv("HMC_EMOTION_CACHE", str(tmp_path / "cache"))
    files, sizes = [tmp_path / "old.csv", tmp_path / "new.csv"], [10, 12, 9, 11, 10, 45]
    pd.concat(week(n, ill, 150) for n, ill in enumerate(sizes)).to_csv(files[0])
    week(6, 100, 50).to_csv(files[1])
    before = hmc_emotion.trend(classifier, files[:1], "health", tmp_path / "out").table
    assert before["alert"].tolist() == [False] * 5 + [True]
    computed.clear()
    parsed.clear()
    after = hmc_emotion.trend(classifier, files, "health", tmp_path / "out").table
    assert parsed == [*files, files[1]]
    assert 140 < len(computed) == len(set(computed) & set(week(6, 100, 50)["text"]))
    kept = ["share", "expected_share", "alert"]
    pd.testing.assert_frame_equal(after[kept][:6], before[kept])
    assert not any(b"doctor" in path.read_bytes() for path in tmp_path.glob("cache/*/*/*"))


def test_by_condition_gives_the_share_among_all_posts_too(run, tmp_path):
    (tmp_path / "list.csv").write_text("Condition;Term\nGrippe;flu\nHusten;cough\n")
    posts = pd.concat([week(0, 100, 200), week(1, 100, 200)])
    found = run(posts, conditions=tmp_path / "list.csv").table.set_index(["condition", "period"])
    first = week(0, 100, 200)
    has_flu, is_ill = first["text"].str.contains("flu"), first["label"] == "health"
    flu = found.loc["Grippe", "2024-01-01"]
    assert flu["posts"] == has_flu.sum()
    assert flu["share"] == pytest.approx(is_ill[has_flu].mean(), abs=0.04)
    assert flu["share_of_all"] == pytest.approx((is_ill & has_flu).mean(), abs=0.02)
    assert flu["low_of_all"] < flu["share_of_all"] < flu["high_of_all"] < flu["high"]
    assert set(run(posts, by="condition").table["condition"]) == {"cough", "fever", "flu"}
    assert set(run(posts.assign(condition="own"), by="condition").table["condition"]) == {"own"}


def test_a_stray_date_is_not_the_latest_period_and_limits_leave_it_out(run, capsys):
    posts = pd.concat([week(0, 20, 80), week(1, 30, 70), week(4, 1), week(-50, 1)])
    assert len(run(posts).table) == 55
    assert "In the latest week, from 8 January 2024, which is incomplete" in capsys.readouterr().err
    found = run(posts, since="2024-01-01", until="2024-01-10", every="mmwr")
    assert found.table["mmwr_week"].tolist() == ["2024-W01", "2024-W02"]
    assert found.table["period"][0] == "2023-12-31"
    assert found.left_out == {"before --since": 1, "after --until": 1}


def test_an_audit_gives_the_whole_share_though_the_model_knows_nothing(run):
    posts = week(0, 300, 600).assign(label=["health", "news", "news", "news", "news"] * 180)
    found = run(posts, calibration_data=posts[::3].assign(sampling_chance=1 / 3)).overall
    assert found.low < 0.2 < found.high < found.low + 0.11
    assert found.labels_to_halve == 3 * found.labels


def test_an_audit_speaks_only_for_the_time_that_it_was_drawn_from(run):
    posts = pd.concat([week(0, 30, 270), week(1, 180, 120), week(2, 270, 30)])
    audit = posts[:600:2].assign(sampling_chance=0.5)
    found = run(posts, calibration_data=audit, since="2024-01-08").overall
    assert (found.since, found.until) == ("2024-01-08", "2024-01-08")
    assert found.labels <= 150
    assert found.low < 0.6 < found.high < 0.7


def test_the_curve_is_found_to_lead_an_official_series(run, tmp_path):
    ill = np.random.default_rng(0).integers(5, 60, 16)
    rows = [f"2024,{number + 3},{each},X" for number, each in enumerate(ill)]
    (tmp_path / "ili.csv").write_text("\n".join(["A title", "YEAR,WEEK,ILI,AGE", *rows]))
    posts = pd.concat(week(n, each, 60 - each) for n, each in enumerate(ill))
    run(posts, official=tmp_path / "ili.csv", cumulative=False)
    found = pd.read_csv(tmp_path / "out/correlations.csv").set_index(["series", "lead"])
    assert found["correlation"]["share"].idxmax() == 2
    assert found["low"]["share", 2] > 0.8
    assert found["correlation"]["posts"].max() < 0.5
    run(posts[:100])
    assert not (tmp_path / "out/correlations.csv").exists()
