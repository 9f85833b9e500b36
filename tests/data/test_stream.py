import bz2
import lzma
from compression import zstd
from pathlib import Path

import pytest

from hmc_emotion import UserError
from hmc_emotion.data.options import ReadOptions
from hmc_emotion.data.stream import open_stream, text_column

EXPORTS = Path(__file__).with_name("exports")


def texts(path):
    with open_stream(path, ReadOptions(), [text_column(ReadOptions(), ReadOptions())]) as stream:
        return [text for table in stream for text in table.texts()]


def test_no_file_of_a_folder_is_skipped_in_silence(tmp_path, capsys):
    packers = {"1.zst": zstd.compress, "2.xz": lzma.compress, "3.bz2": bz2.compress, "4": bytes}
    for name, pack in (packers | {"5.jsonl.1": bytes}).items():
        (tmp_path / f"RC_{name}").write_bytes(pack(b'{"text": "%b"}\n' % name[0].encode()))
    for name in ("README", "chart.png", ".DS_Store"):
        (tmp_path / name).write_text("not posts")
    (tmp_path / "older").mkdir()
    assert texts(tmp_path) == list("12345")
    assert "left out README, chart.png, older/." in capsys.readouterr().err

    for name, content, message in [
        ("RC_6.zip", b"PK", r"cannot read \.zip"),
        ("RC_2.xz", lzma.compress(b"a" * 99)[:-9], "cut-off archive"),
        ("RC_1.bz2", bz2.compress(b"a" * 99)[:-9], "cut-off archive"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(UserError, match=f"{name}.*{message}"):
            texts(tmp_path)


@pytest.mark.parametrize(
    ("encoding", "post"),
    [
        ("cp1251", "Вчера поднялась высокая температура, лежу дома"),
        ("gbk", "我得了流感。发烧很严重。今天头疼"),
        ("iso8859-2", "mam grypę i gorączkę, źle się czuję, łóżko cały dzień"),
        ("cp1252", "I\u2019m off to the café with a cough"),
    ],
)
def test_an_encoding_is_detected_and_named(tmp_path, capsys, encoding, post):
    (tmp_path / "posts.csv").write_bytes(f"text\n{post}\n".encode(encoding))
    assert texts(tmp_path / "posts.csv") == [post]
    assert "not UTF-8, so read as" in capsys.readouterr().err


def test_one_damaged_byte_does_not_garble_the_other_rows():
    assert "грипп" in texts(EXPORTS / "cp1251.csv")[0]
    with pytest.raises(UserError, match="row 10: not valid utf-8"):
        texts(EXPORTS / "one_bad_byte.csv")
