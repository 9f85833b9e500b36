import json

import pandas as pd
import pytest
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.features.metamap import read_metamap
from hmc_emotion.features.semantic_types import SEMANTIC_TYPES


def types_in(path):
    return {
        document: " ".join(SEMANTIC_TYPES[each] for each in sorted(types))
        for document, types in read_metamap([path]).items()
    }


def line(post_id, types):
    return f'{post_id}|MMI|5.18|A | name|C0000001|[{types}]|["a|b"-tx-1-"x"-noun-0]|TX|2/10|\n'


def test_the_real_samples(real_data):
    found = {path.name: types_in(path) for path in (real_data / "metamap").glob("meta*")}
    assert found["metamap2020_with_banner.mmi"] == {
        "USER": "aapp bdsu diap fndg ftcn hlca imft lbpr lbtr topp"
    }
    assert sorted(found["metamap_mmi_and_aa.mmi"].values()) == [
        "cell",
        "euka",
        "euka irda qlco",
        "ftcn",
        "podg",
    ]
    assert found["metamaplite.mmi"] == {
        "00000000.tx": "aapp bacs clna dsyn famg fndg menp npop orch orgf phsu qnco sosy topp"
    }
    assert found["metamaplite.json"] == {"00000000.tx": "fndg"}


def test_fielded_and_json_output(tmp_path):
    utterance = {
        "PMID": "7",
        "Phrases": [
            {"Mappings": []},
            {"Mappings": [{"MappingCandidates": [{"SemTypes": ["orch", "phsu"]}]}]},
        ],
    }
    outputs = [
        "metamap20 --sldiID -N\n" + line(7, "orch, phsu") + "7|AA|x|y|1|2|3|4|5:6\n\n",
        "metamap20 --JSONn\n"
        + json.dumps({"AllDocuments": [{"Document": {"Utterances": [utterance]}}]}),
        json.dumps(
            [{"docid": "7", "evlist": [{"conceptinfo": {"semantictypes": ["phsu", "orch"]}}]}],
            indent=1,
        ),
    ]
    for output in outputs:
        (tmp_path / "out").write_text(output)
        assert types_in(tmp_path / "out") == {"7": "orch phsu"}


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (line(1, "dsyn") + "2|MMI|5.1|cut off", "row 2: expected id"),
        (line(1, "dsyn") + "Killed\n", "row 2: expected id"),
        (line(1, "nope"), "row 1: 'nope' is not a UMLS"),
        ("just some words\n", "no concepts"),
        ('[{"docid": "1"}]', "not the JSON of MetaMap"),
        ('[{"docid": ', "not valid JSON"),
    ],
)
def test_malformed_output_is_refused(tmp_path, output, message):
    (tmp_path / "out").write_text(output)
    with pytest.raises(UserError, match=message):
        read_metamap([tmp_path / "out"])


def test_the_input_file_is_ascii_with_a_post_on_each_line(tmp_path, cli):
    pd.DataFrame(
        {"ID": ["007", "8", "9"], "text": ["naïve|flu\n🤒 https://a.b/health", "", "it\u2019s bad"]}
    ).to_csv(tmp_path / "in.csv", index=False)
    cli("metamap-input", tmp_path / "in.csv", "--output", tmp_path / "in.txt")
    assert (tmp_path / "in.txt").read_text() == "007|naive flu\n9|it's bad\n"
    (tmp_path / "in.csv").write_text("id,text\n1,a\n1,b\n")
    assert (
        "needs one of its own"
        in cli("metamap-input", tmp_path / "in.csv", "--output", tmp_path / "in.txt", code=2).err
    )


@pytest.mark.parametrize("has_ids", [True, False])
def test_training_and_predicting_on_metamaps_output(tmp_path, has_ids):
    frame, table, output, model = (
        health_posts(),
        tmp_path / "posts.csv",
        tmp_path / "posts.mmi",
        tmp_path / "model",
    )
    frame.assign(label=[None, *frame["label"][1:]]).to_csv(table, index=has_ids, index_label="id")
    hmc_emotion.metamap_input(table, tmp_path / "input.txt")
    ids = [each.split("|")[0] for each in (tmp_path / "input.txt").read_text().splitlines()]
    types = frame["label"].map({"health": "dsyn", "news": "resa"})
    output.write_text(
        "".join(line(*pair) for pair in zip(ids, types, strict=True) if isinstance(pair[1], str))
    )

    run = hmc_emotion.train("features", table, model, features="concepts", metamap=output)
    assert (
        run.metrics["test"]["macro_f1"]
        == hmc_emotion.evaluate(model, table, metamap=output)["macro_f1"]
        == 1
    )
    hmc_emotion.predict(model, table, tmp_path / "out.csv", metamap=output)
    assert pd.read_csv(tmp_path / "out.csv")["predicted_label"].equals(frame["label"])
    with pytest.raises(UserError, match="trained on MetaMap's output"):
        hmc_emotion.load(model).predict(["my flu"])
    output.write_text(output.read_text() + line("USER", "dsyn"))
    with pytest.raises(UserError, match="'USER' matches no post"):
        hmc_emotion.predict(model, table, tmp_path / "out.csv", metamap=output)
