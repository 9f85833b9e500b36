from itertools import combinations

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.encoders import emotion_posts, health_posts

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.options import DataOptions
from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.data.splits import split_posts

DISGUISES = [
    "{}",
    "RT @news: {}",
    "rt: {}",
    "{} https://t.co/x1",
    "@Friend {}!!",
    "“{}…”",
    "{} /u/some-one",
    "{} 😷",
]


def test_what_counts_as_a_repeat():
    same = repeat_keys(
        [each.format("Don't get the flu") for each in DISGUISES] + ["DONT GET THE FLU"]
    )
    assert len(set(same)) == 1
    different = ["flu 1", "flu 2", "грипп", "風邪", "😷", "🤒", "art flu", "flu"]
    assert len(set(repeat_keys(different))) == len(different)


repeated_rows = st.lists(
    st.tuples(
        st.integers(0, 39), st.sampled_from(DISGUISES), st.sampled_from("ab"), st.integers(0, 19)
    ),
    max_size=80,
)


@given(repeated_rows, st.integers(0, 99), st.sampled_from([None, 3]), st.booleans())
def test_no_split_leaks(extra_rows, seed, folds, by_author):
    rows = [(story, "{}", "ab"[story % 2], story // 2) for story in range(40)] + extra_rows
    rows += [(100 + author, "{}", "ab"[author % 2], author) for author in range(20)]
    frame = pd.DataFrame(rows, columns=["story", "disguise", "label", "author"])
    frame["text"] = [disguise.format(f"story {story}") for story, disguise, *_ in rows]
    posts = load_posts(frame, DataOptions(group_column="author" if by_author else None))
    parts = [
        frame.loc[part.frame["row"]]
        for part in split_posts(posts, seed, folds=folds).parts.values()
    ]
    for one, other in combinations(parts, 2):
        assert not set(one["story"]) & set(other["story"])
        assert not (by_author and set(one["author"]) & set(other["author"]))
    assert by_author or sum(map(len, parts)) == len(frame)


def test_the_split_is_stratified_and_depends_on_its_seed_not_on_row_order():
    frame = pd.DataFrame(
        {"text": [f"post {n}" for n in range(1000)], "label": ["rare"] * 50 + ["usual"] * 950}
    )
    splits = split_posts(load_posts(frame))
    assert [part.label_counts()["rare"] for part in splits.parts.values()] == [40, 5, 5]
    assert list(map(len, splits.parts.values())) == [800, 100, 100]
    assert set(split_posts(load_posts(frame[::-1])).test.texts) == set(splits.test.texts)
    assert split_posts(load_posts(frame), seed=1).fingerprint != splits.fingerprint
    redrawn = split_posts(load_posts(frame), validation_seed=1)
    assert redrawn.test.texts == splits.test.texts
    assert redrawn.validation.texts != splits.validation.texts


def test_folds_test_every_post_once():
    posts = load_posts(emotion_posts())
    tested = [
        text for fold in range(5) for text in split_posts(posts, folds=5, fold=fold).test.texts
    ]
    assert sorted(tested) == sorted(posts.texts)


def test_four_diseases_make_four_folds():
    frame = health_posts().assign(
        disease=["flu"] * 120 + ["cancer"] * 60 + ["stroke"] * 30 + ["gout"] * 30
    )
    posts = load_posts(frame, DataOptions(group_column="disease"))
    tested = [set(split_posts(posts, folds=4, fold=fold).test.frame["group"]) for fold in range(4)]
    assert sorted(group for (group,) in tested) == ["cancer", "flu", "gout", "stroke"]


def test_own_splits_are_respected_less_their_leaks(capsys):
    frame = health_posts(30).assign(split=["train"] * 18 + ["dev"] * 6 + ["test"] * 6)
    frame.loc[0, "text"] = "RT @a: " + frame.loc[29, "text"]
    splits = split_posts(load_posts(frame))
    assert [part.frame["row"].tolist() for part in splits.parts.values()] == [
        [*range(1, 18)],
        [*range(18, 24)],
        [*range(24, 30)],
    ]
    assert "removed 1 row of training data" in capsys.readouterr().err


def test_only_a_naive_split_lets_repeats_straddle():
    posts = load_posts(pd.concat([health_posts(60)] * 3))
    naive, careful = split_posts(posts, naive=True), split_posts(posts)
    assert naive.test.among(naive.train.keys).any()
    assert not careful.test.among(careful.train.keys).any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"label": "health"}, "only one label"),
        (
            {"label": ["a", "b"] * 14 + ["a", "helth"]},
            "row 29: the label 'helth' has 1 distinct post",
        ),
        (
            {"label": ["a", "b"] * 14 + ["a", "c"], "split": ["train"] * 20 + ["test"] * 10},
            "row 29.*unknown label 'c'",
        ),
        ({"split": "test"}, "no training rows"),
    ],
)
def test_data_that_cannot_be_split_is_refused(changes, message):
    with pytest.raises(UserError, match=message):
        split_posts(load_posts(health_posts(30).assign(**changes)))


def test_inspect_counts_repeats_conflicts_and_overlap(tiny):
    frame = pd.DataFrame(
        {
            "text": ["my flu", "My flu!", "RT @a: my flu", "bad cough", "bad cough", ""],
            "label": list("aabbba"),
        }
    )
    report = hmc_emotion.inspect(frame, frame[3:], encoder=tiny())
    assert (report["rows"], report["labels"]) == (6, {"a": 2, "b": 3})
    assert (report["repeats"], report["conflicting_groups"], report["conflicting_rows"]) == (
        3,
        1,
        3,
    )
    assert report["overlap"] == {"posts": 1, "rows": 2, "other_rows": 2}
    assert (report["tokens"]["median"], report["tokens"]["max"]) == (4, 8)


@given(st.integers(3, 90), st.integers(0, 60), st.integers(0, 99))
def test_a_smaller_training_set_keeps_the_shares_and_the_held_out_posts(size, more, seed):
    frame = pd.DataFrame({"text": [f"post {n}" for n in range(200)]})
    frame["label"] = ["rare"] * 5 + ["some"] * 45 + ["most"] * 150
    posts, shuffled = load_posts(frame), load_posts(frame.sample(frac=1, random_state=seed))
    whole, small = split_posts(posts, seed), split_posts(posts, seed, train_size=size)
    larger = split_posts(shuffled, seed, train_size=size + more)
    assert len(small.train) == size
    assert set(small.train.texts) <= set(larger.train.texts) <= set(whole.train.texts)
    assert (small.validation.texts, small.test.texts) == (whole.validation.texts, whole.test.texts)
    for label, rows in small.train.label_counts().items():
        expected = size * whole.train.label_counts()[label] / len(whole.train)
        assert rows >= 1 and abs(rows - expected) < 3


@pytest.mark.parametrize("size", [1, 10_000])
def test_a_training_size_that_cannot_be_drawn_is_refused(size):
    with pytest.raises(UserError, match="--train_size can be from"):
        split_posts(load_posts(health_posts()), train_size=size)


@pytest.mark.parametrize("method", ["baseline", "adapt"])
def test_a_model_of_part_of_the_posts_knows_its_test_set(method, quick, tmp_path):
    run = hmc_emotion.train(method, output_dir=tmp_path, **quick(method, train_size=30))
    assert run.metrics["run"]["rows"]["train"] == 30
    again = hmc_emotion.evaluate(run.output_dir, quick()["data"])
    assert again["rows"] == run.metrics["test"]["rows"]
