"""What would otherwise be answered wrongly, in silence."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from support.encoders import WORDS, health_posts
from transformers import AutoModelForSequenceClassification

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.inference.long_posts import most_telling, windows
from hmc_emotion.inference.readable import Reader, languages_of

UNREADABLE = ["インフルエンザと診断された", "у меня грипп", "🤒🤧😷", "@a 😂🎉🍕 http://t.co/x"]  # noqa: RUF001
SPANISH = ["tengo gripe y fiebre desde ayer", "mi madre está enferma otra vez"]
ENGLISH = [
    "im sooo sick rn fr fr ngl",
    "dis flu wan kill me o",
    "flu 🤒",
    "ugh",
    "39.5",
    "(ツ) flu",
]


@pytest.fixture
def copy(trained, tmp_path):
    return lambda method="baseline": shutil.copytree(trained(method).output_dir, tmp_path / "copy")


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=200), st.integers(6, 66))
def test_windows_fit_and_cover_a_post(trained, words, limit):
    tokenizer = hmc_emotion.load(trained().output_dir)._uncut_tokenizer
    post = " ".join(f"{word} {number % 10}" for number, word in enumerate(words))
    parts = windows(post, tokenizer, limit)
    assert all(len(tokenizer.encode(part)) <= limit for part in parts)
    assert post.startswith(parts[0])
    assert post.endswith(parts[-1])
    assert sum(map(len, parts)) + len(parts) > len(post)
    assert (parts == [post]) == (len(tokenizer.encode(post)) <= limit)


def test_the_window_that_departs_from_small_talk_decides_and_emotions_peak():
    rows = np.array([[0.97, 0.03, 0.1], [0.2, 0.8, 0.0], [0.95, 0.05, 0.7]])
    assert most_telling(rows, np.array([0.9, 0.1, 0]), 2, False).tolist() == [0.2, 0.8, 0.7]


@pytest.mark.parametrize("method", ["baseline", "features"])
def test_the_end_of_a_long_post_is_read_and_a_short_one_is_as_it_was(trained, method):
    classifier, filler = hmc_emotion.load(trained(method).output_dir), "this week again " * 100
    endings = classifier.predict_proba([filler + cue * 30 for cue in ("pills ", "bieber ")])
    assert abs(endings[0] - endings[1]).max() > 0.3
    alone = classifier._compute(["my flu pills"]).astype("f4")
    np.testing.assert_allclose(
        classifier.predict_proba(["my flu pills", filler])[:1], alone, atol=1e-6
    )


@pytest.mark.parametrize("method", ["baseline", "bose"])
def test_posts_that_a_model_cannot_read_get_no_label_and_are_counted(
    trained, cli, tmp_path, method
):
    posts = pd.DataFrame({"text": [*UNREADABLE, *SPANISH, *ENGLISH, None], "id": 1})
    posts.to_csv(tmp_path / "in.csv", index=False)
    folder, output = trained(method).output_dir, tmp_path / "out.csv"
    said = cli("predict", folder, tmp_path / "in.csv", "--output", output).err
    assert pd.read_csv(output)["predicted_label"].notna().tolist() == [0] * 6 + [1] * 6 + [0]
    assert "No prediction for 6 posts" in said


def test_a_model_reads_the_languages_that_it_was_trained_on():
    assert languages_of([*SPANISH * 20, "this is the only one"]) == ["es"]
    assert list(map(Reader(["es"], None).can_read, [SPANISH[0], "I have the flu"])) == [True, False]
    assert list(map(Reader(None, None).can_read, [SPANISH[0], UNREADABLE[0]])) == [True, False]


@pytest.mark.parametrize("method", ["baseline", "fusion", "features", "bose"])
def test_damaged_weights_are_refused(copy, method):
    folder = copy(method)
    weights = max(folder.glob("*.safetensors"), key=lambda path: path.stat().st_size)
    content = bytearray(weights.read_bytes())
    content[-9] ^= 1
    weights.write_bytes(content)
    with pytest.raises(UserError, match="damaged"):
        hmc_emotion.load(folder)
    with pytest.raises(UserError, match="damaged"):
        hmc_emotion.push(folder, "tester/flu", dry_run=True)


def test_weights_that_were_trained_further_load_unless_they_end_in_zeros(copy):
    folder = copy()
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    model.classifier.bias.data += 1
    model.save_pretrained(folder)
    assert hmc_emotion.load(folder).predict(["doctor pills"]) == ["health"]
    weights = folder / "model.safetensors"
    save_file(load_file(weights), folder / "new")  # as release 0.1.0 did, without a seal
    content = (folder / "new").read_bytes()
    weights.write_bytes(content[: len(content) * 3 // 4].ljust(len(content), b"\0"))
    with pytest.raises(UserError, match="damaged"):
        hmc_emotion.load(folder)


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
def test_a_folder_without_its_tokenizer_is_refused(copy, name):
    (folder := copy()).joinpath(name).unlink()
    with pytest.raises(UserError, match=f"lacks {name}"):
        hmc_emotion.load(folder)


@pytest.mark.parametrize("method", ["baseline", "features"])
@pytest.mark.parametrize(
    "change",
    [
        lambda config: "{",
        lambda config: "[1]",
        lambda config: json.dumps(config | {"hmc_emotion": 3}),
        lambda config: json.dumps(config | {"id2label": ["a"]}),
        lambda config: json.dumps(config | {"hidden_size": "wide", "features": None}),
        lambda config: json.dumps({"hmc_emotion": config["hmc_emotion"]}),
    ],
)
def test_a_malformed_configuration_gets_a_message(copy, method, change):
    path = copy(method) / "config.json"
    path.write_text(change(json.loads(path.read_text())))
    with pytest.raises(UserError, match="Restore"):
        hmc_emotion.load(path.parent)


def test_a_score_says_what_it_cannot_know_and_averages_only_labels_with_posts(copy, cli, tmp_path):
    (folder := copy()).joinpath("split_hashes.json").unlink()  # as on the Hub
    posts = health_posts().query("label != 'news'")
    posts.loc[0, "text"] = "study report experts"
    posts.to_csv(tmp_path / "some.csv")
    printed = cli("evaluate", folder, "--data", tmp_path / "some.csv", "--json")
    assert "Cannot tell whether the model was trained on" in printed.err
    scores = json.loads(printed.out)
    assert scores["confusion_matrix"][0][2] > 0
    assert scores["macro_f1_interval"][0] > 0.9 < scores["macro_f1"]


def test_a_table_is_never_taken_for_its_column_names(trained):
    classifier, frame = hmc_emotion.load(trained().output_dir), health_posts(3)
    assert classifier.predict(frame[["text"]]) == classifier.predict(frame["text"])
    for container in (frame, {"text": "flu"}, [{"text": "flu"}], frame.to_numpy()):
        with pytest.raises(UserError, match="not a"):
            classifier.predict(container)


def test_styled_letters_and_symbols_that_the_vocabulary_lacks_get_no_label(trained):
    posts = ["𝐦𝐲 𝐟𝐥𝐮", "ｍｙ ｆｌｕ", "🇬🇧", "\u200b", "my flu is back 𝐨𝐤"]  # noqa: RUF001
    labels = hmc_emotion.load(trained().output_dir).predict(posts)
    assert [label is None for label in labels] == [True, True, True, True, False]


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("metrics.json", lambda text: text[:200]),
        ("config.json", lambda text: text.replace('hidden_layers": 2', 'hidden_layers": 1')),
        ("config.json", lambda text: text.replace('"0": "figurative"', '"0": "news"')),
    ],
)
def test_a_folder_whose_files_do_not_fit_together_is_refused(trained, tmp_path, name, edit):
    folder = shutil.copytree(trained().output_dir, tmp_path / "model")
    (folder / name).write_text(edit((folder / name).read_text()))
    with pytest.raises(UserError, match=name):
        hmc_emotion.load(folder)
