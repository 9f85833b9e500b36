import datasets
import pandas as pd
import pytest
from support.encoders import health_posts

from hmc_emotion import UserError
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.options import DataOptions


def table(tmp_path, text, name="posts.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_every_spelling_of_a_label_is_one_label(tmp_path):
    posts = load_posts(
        table(tmp_path, "text,label\na,Health\nb, HEALTH \nc,Health\nd,1.0\ne,1\nf,None\n")
    )
    assert posts.label_counts() == {"1": 2, "Health": 3, "None": 1}


def test_rows_without_text_or_label_are_counted(tmp_path, capsys):
    posts = load_posts(table(tmp_path, "text,label\na,1\n ,1\nb,\nc,\nNA,0\n"))
    assert (posts.texts, len(posts.unusable)) == (["a", "NA"], 3)
    notices = capsys.readouterr().err
    assert "1 row with no text" in notices
    assert "2 rows with no label" in notices
    assert "posts.csv, row 4" in notices


def test_text_columns_are_joined(tmp_path):
    path = table(tmp_path, "Title,Body,label\nflu,again,1\n,only body,0\n")
    assert load_posts(path, DataOptions(text_column=["title", "body"])).texts == [
        "flu\nagain",
        "only body",
    ]


def test_half_an_emoji_does_not_break_anything(tmp_path):
    path = table(tmp_path, '{"text": "ill \\ud83d", "label": 1}\n', "posts.jsonl")
    assert load_posts(path).texts == ["ill ?"]


def test_frames_datasets_and_files_give_the_same_posts(health_csv):
    frame = health_posts()
    dataset = datasets.Dataset.from_pandas(frame).class_encode_column("label")
    assert len({load_posts(data).fingerprint for data in (frame, dataset, health_csv)}) == 1


def test_a_hub_dataset_brings_its_splits_and_label_names(monkeypatch):
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    part = datasets.Dataset.from_dict({"text": ["a", "b", "c"], "label": [1, 0, -1]}, features)
    served = {("someone/flu", "small"): datasets.DatasetDict(train=part, dev=part)}
    monkeypatch.setattr(datasets, "load_dataset", lambda *key: served[key])
    posts = load_posts("someone/flu", DataOptions(dataset_config="small"))
    assert posts.label_counts() == {"no": 2, "yes": 2}
    assert posts.frame["split"].tolist() == ["train", "train", "validation", "validation"]
    assert posts.origin.hub_id == "someone/flu"


def test_a_folder_of_splits_in_mixed_formats(tmp_path):
    table(tmp_path, "text,label\na,1\n", "flu_train.csv")
    table(tmp_path, "text\tlabel\nb\t0\n", "DEV.tsv")
    table(tmp_path, '{"text": "c", "label": 1.0}\n', "test.jsonl")
    table(tmp_path, "notes", "README.txt")
    posts = load_posts(tmp_path)
    assert dict(zip(posts.texts, posts.frame["split"], strict=True)) == {
        "a": "train",
        "b": "validation",
        "c": "test",
    }
    assert posts.label_counts() == {"0": 1, "1": 2}


def test_posts_in_the_label_column_are_refused_and_not_shown():
    frame = health_posts().rename(columns={"text": "label", "label": "text"})
    with pytest.raises(UserError, match="does not look like labels") as refusal:
        load_posts(frame)
    assert "flu" not in str(refusal.value)


SEMEVAL = (
    'ID\tTweet\tanger\tfear\tjoy\r\n1\t"so cross\t1\t0\t0\r\n'
    "2\tglad\t0\t0\t1.0\r\n3\tmeh\t0\t0\t0\r\n"
)


def test_an_emotion_table_and_its_negative_part(tmp_path):
    posts = load_posts(table(tmp_path, SEMEVAL, "e-c.txt"), task="emotion")
    assert posts.label_names == ["anger", "fear", "joy"]
    assert posts.targets.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0]]
    negative = posts.only_negative()
    assert (negative.label_names, negative.texts) == (["anger", "fear"], ['"so cross'])


def test_a_stray_value_does_not_drop_an_emotion(tmp_path):
    with pytest.raises(UserError, match="row 3: 'joy' must be 0 or 1"):
        load_posts(table(tmp_path, SEMEVAL.replace("1.0", "2"), "e-c.tsv"), task="emotion")


@pytest.mark.parametrize(
    ("data", "task", "message"),
    [
        ("rhmd2021", None, "Did you mean rhmd2022"),
        ("nowhere/posts.csv", None, "no such file"),
        ("demo", "emotion", "has health labels"),
        (pd.DataFrame({"text": ["a"]}), None, "no column 'label'"),
        (pd.DataFrame({"text": ["a"], "label": [1]}), "emotion", "not an emotion table"),
        (["a post"], None, "Cannot read posts from a list"),
    ],
)
def test_wrong_data_gets_a_remedy(data, task, message):
    with pytest.raises(UserError, match=message):
        load_posts(data, task=task)
