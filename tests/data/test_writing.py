import csv
import json

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from hmc_emotion import UserError
from hmc_emotion.data.formats.writing import write_table

FORMULAS = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", "=cmd|'/c calc'!A0", "\t=A1", "@a HYPERLINK(B1)"]
HARMLESS = ["@friend I have the flu!", "-5", "+1.5e3", "a = b"]


def test_text_in_a_workbook_is_never_a_formula_or_a_link(tmp_path):
    texts = [*FORMULAS, "{=A1}", "https://example.com"]
    write_table(pd.DataFrame({"=A1": texts}), tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in column] == [
        (text, "s", None) for text in ["=A1", *texts]
    ]


def test_formulas_in_csv_get_an_apostrophe_and_other_cells_do_not(tmp_path):
    write_table(pd.DataFrame({"=A1": FORMULAS + HARMLESS}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        written = [cell for (cell,) in csv.reader(file)]
    assert written == [f"'{text}" for text in ["=A1", *FORMULAS]] + HARMLESS


def test_long_ids_keep_their_digits_beside_missing_ones(tmp_path):
    frame = pd.DataFrame({"id": [1156896937800544263, None], "edited": [False, 1.5]}, dtype=object)
    for suffix in ("xlsx", "parquet", "jsonl"):
        write_table(frame, tmp_path / f"out.{suffix}")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == "1156896937800544263"
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "id": [1156896937800544263, None],
        "edited": ["False", "1.5"],
    }
    assert (
        json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["id"]
        == 1156896937800544263
    )


def test_a_failed_write_leaves_the_earlier_file_alone(tmp_path):
    (tmp_path / "out.xlsx").write_text("earlier")
    with pytest.raises(UserError, match="32,767 characters"):
        write_table(pd.DataFrame({"text": ["a" * 40_000]}), tmp_path / "out.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_folder_gets_shards_of_one_schema_and_is_never_somebody_elses(tmp_path, monkeypatch):
    monkeypatch.setattr("hmc_emotion.data.formats.writing.CHUNKS_PER_SHARD", 2)
    chunks = [pd.DataFrame({"id": [value]}, dtype=object) for value in (None, None, 3, 4, 5)]
    write_table(lambda: iter(chunks * 2), tmp_path / "out")
    write_table(lambda: iter(chunks), tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == 3
    assert pq.read_table(tmp_path / "out")["id"].to_pylist() == [None, None, 3, 4, 5]
    with pytest.raises(UserError, match="holds other files"):
        write_table(chunks[0], tmp_path)


def test_gzip_output_does_not_name_its_scratch_file(tmp_path):
    write_table(pd.DataFrame({"text": ["flu"]}), tmp_path / "out.csv.gz")
    assert b"writing" not in (tmp_path / "out.csv.gz").read_bytes()
    assert pd.read_csv(tmp_path / "out.csv.gz")["text"].tolist() == ["flu"]
