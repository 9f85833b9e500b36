import hashlib
import json
import zipfile
from dataclasses import replace

import pytest
from support.servers import QuietHandler, serving

from hmc_emotion import UserError
from hmc_emotion.data.corpora.catalogue import CORPORA
from hmc_emotion.data.corpora.corpus_files import CorpusFolder
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.options import DataOptions
from hmc_emotion.errors import MissingCorpusError


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("rhmd2022", {"figurative": 3225, "health": 3360, "non-health": 3430}),
        ("news_headlines", {"medical": 652, "other": 10444}),
        ("ill2021", {"negative": 18720, "positive": 3940}),
        ("flu2013", {"awareness": 1343, "infection": 1375}),
        (
            "phm2017",
            {"awareness": 2816, "non-health": 1465, "other-mention": 611, "self-mention": 396},
        ),
    ],
)
def test_real_corpora_have_their_published_counts(real_data, name, counts):
    assert load_posts(name).label_counts() == counts


def test_goemotions_as_ekman_groups(real_data):
    posts = load_posts("goemotions")
    assert posts.frame["split"].value_counts().to_dict() == {
        "train": 43410,
        "validation": 5426,
        "test": 5427,
    }
    assert posts.take((posts.frame["split"] == "train").to_numpy()).label_counts() == {
        "joy": 17410,
        "neutral": 14219,
        "anger": 5579,
        "surprise": 5367,
        "sadness": 3263,
        "disgust": 793,
        "fear": 726,
    }
    assert posts.only_negative().label_names == ["anger", "disgust", "fear", "neutral", "sadness"]


def test_real_files_read_the_same_as_ordinary_tables(real_data, tmp_path):
    (tmp_path / "ill.tsv").write_bytes(
        b"disease\tlabel\ttext\n" + (real_data / "ill2021/data.txt").read_bytes()
    )
    assert load_posts(tmp_path / "ill.tsv").texts == load_posts("ill2021").texts
    (tmp_path / "go.tsv").write_bytes(
        b"text\tcodes\tid\n" + (real_data / "goemotions/train.tsv").read_bytes()
    )
    with pytest.raises(UserError, match="does not look like labels"):
        load_posts(tmp_path / "go.tsv", DataOptions(label_column="codes"))
    lines = (tmp_path / "go.tsv").read_text().splitlines()
    (tmp_path / "go.tsv").write_text(
        "".join(f"{line}\t{'x' if number else 'label'}\n" for number, line in enumerate(lines))
    )
    assert load_posts(tmp_path / "go.tsv").texts == load_posts("goemotions").texts[:43410]


@pytest.fixture
def folder_of(tmp_path, monkeypatch):
    monkeypatch.setenv("HMC_EMOTION_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("HMC_EMOTION_CACHE", str(tmp_path / "cache"))

    def make(name):
        (tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
        return tmp_path / "data" / name

    return make


def test_a_download_is_verified_and_never_left_half_done(folder_of, tmp_path, monkeypatch):
    content = b"Text,Label\nBieber fever,0\nmy flu is back,2\n"
    rhmd = CORPORA["rhmd2022"]
    file = replace(rhmd.files[0], sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(CORPORA, "rhmd2022", replace(rhmd, files=(file,)))
    answers = [
        (200, content[:20], {"Content-Length": len(content)}),
        (200, content.upper()),
        (404,),
        (200, content),
    ]

    class Publisher(QuietHandler):
        def do_GET(self):
            assert self.path == f"/{file.address}"
            self.reply(*answers.pop(0))

    with serving(Publisher) as url:
        monkeypatch.setenv("HMC_EMOTION_MIRROR", url)
        for cause in ("IncompleteRead", "SHA256", "404"):
            with pytest.raises(UserError, match=cause):
                load_posts("rhmd2022")
            assert CorpusFolder(CORPORA["rhmd2022"]).state() == "downloads"
            assert not [
                path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size
            ]
        assert load_posts("rhmd2022").label_counts() == {
            "figurative": 1,
            "health": 1,
            "non-health": 0,
        }
    assert len(load_posts("rhmd2022")) == 2  # from the cache, with the server gone


IDS = [1156896937800544262 + offset for offset in range(4)]
TWEET_FILES = {
    "table.csv": f"Tweet ID,Tweet\n{IDS[0]},ill & tired\n{IDS[2]},so long\n9,other\n",
    "v1.jsonl": "\n".join(
        map(
            json.dumps,
            [
                {"id": IDS[0], "full_text": "ill &amp; tired"},
                {
                    "id": 1.0,
                    "id_str": str(IDS[2]),
                    "text": "so…",
                    "extended_tweet": {"full_text": "so long"},
                },
            ],
        )
    ),
    "twarc2.jsonl": json.dumps(
        {
            "data": [
                {"id": str(IDS[0]), "text": "ill &amp; tired"},
                {"id": str(IDS[2]), "text": "so long"},
            ]
        }
    )
    + '\n{"errors": []}',
}


@pytest.mark.parametrize("name", TWEET_FILES)
def test_ids_are_joined_to_the_users_texts(folder_of, tmp_path, capsys, name):
    (folder_of("hmc2019") / "hmc2019.txt").write_text(
        "".join(f"{each},{2 - row % 3},flu\n" for row, each in enumerate(IDS))
    )
    with pytest.raises(MissingCorpusError, match="--texts"):
        load_posts("hmc2019")
    (tmp_path / name).write_text(TWEET_FILES[name])
    posts = load_posts("hmc2019", DataOptions(texts=str(tmp_path / name)))
    assert posts.texts == ["ill & tired", "so long"]
    assert [posts.label_names[target] for target in posts.targets] == ["health", "figurative"]
    assert "2 of 4 tweets" in capsys.readouterr().err


def test_ids_that_a_spreadsheet_rounded_are_refused(folder_of):
    (folder_of("hmc2019") / "hmc2019.txt").write_text(f"{IDS[0]},2,flu\n")
    (folder_of("hmc2019") / "mine.csv").write_text("id,text\n1.1569E+18,ill\n")
    with pytest.raises(UserError, match=r"row 2: the id 1.1569E\+18"):
        load_posts("hmc2019")


def test_an_unknown_code_names_its_row(folder_of):
    (folder_of("ill2021") / "data.txt").write_text("cancer\t1\tnews\ncancer\t7\tother\n")
    with pytest.raises(UserError, match="row 2: unknown label '7'"):
        load_posts("ill2021")


def test_corpora_on_request_say_where_to_ask_and_then_load(folder_of, cli):
    with pytest.raises(MissingCorpusError, match=f"e-mail.*{folder_of('self2020')}"):
        load_posts("self2020")
    (folder_of("self2020") / "any.csv").write_text("text,label\na,clear\nb,no\n")
    assert load_posts("self2020").label_names == ["clear", "no"]

    with zipfile.ZipFile(folder_of("semeval2018") / "all-data.zip", "w") as archive:
        for file in CORPORA["semeval2018"].files:
            archive.writestr(
                f"all-data/English/E-c/{file.name}",
                f"ID\tTweet\tanger\tjoy\n1\t{file.split}\t1\t0\n",
            )
    posts = load_posts("semeval2018")
    assert posts.texts == posts.frame["split"].tolist() == ["train", "validation", "test"]
    states = {
        name: each["state"] for name, each in json.loads(cli("corpora", "--json").out).items()
    }
    assert (states["semeval2018"], states["phm2017"], states["flu2013"]) == (
        "ready",
        "needs texts",
        "on request",
    )
