import csv
import gzip
import io
import json
import zipfile
from compression import zstd

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmc_emotion import UserError
from hmc_emotion.data.formats import limits
from hmc_emotion.data.formats.columns import Wanted
from hmc_emotion.data.formats.files import InputFile
from hmc_emotion.data.formats.tables import read_table
from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.data.options import ReadOptions

ROWS = [
    ["007", "NA", "health"],
    ["1156896937800544262", 'she said "café", then left; fine', "news"],
    ["3", "two\nlines – one post", "health"],  # noqa: RUF001
    ["4", "null", "None"],
]
HEADER = ["id", "text", "label"]


def read(path, **options):
    wanted = [Wanted.named("text", "text"), Wanted.named("label", "label", required=False)]
    return read_table(InputFile(path, options.get("encoding")), ReadOptions(**options), wanted)


def cells(table):
    return [list(row) for row in zip(*map(table.cells, table.frame.columns), strict=True)]


def delimited(rows, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def saved(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


CLEAN = delimited([HEADER, *ROWS])
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
JSON_LINES = "\n".join(map(json.dumps, RECORDS))
AS_PEOPLE_SAVE_IT = {
    "semicolons.csv": delimited([HEADER, *ROWS], delimiter=";"),
    "tabs.csv": delimited([HEADER, *ROWS], delimiter="\t"),
    "all-quoted.csv": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "crlf.csv": delimited([HEADER, *ROWS], lineterminator="\r\n"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16be.csv": CLEAN.encode("utf-16-be"),
    "windows.csv": CLEAN.encode("cp1252"),
    "empty-rows.csv": delimited([[], HEADER, [], *ROWS[:2], ["", "", ""], *ROWS[2:], []]),
    "title.csv": "Posts, labelled in May\n\n" + CLEAN,
    "excel-hint.csv": "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "header-case.csv": delimited([["ID", " Text ", "LABEL"], *ROWS]),
    "trailing-comma.csv": delimited([[*row, ""] for row in [HEADER, *ROWS]]),
    "UPPER.CSV.GZ": gzip.compress(CLEAN.encode()),
    "table.txt": CLEAN,
    "list.json": json.dumps(RECORDS, indent=2),
    "lines.json": JSON_LINES,
    "wrapped.json": json.dumps({"count": 4, "posts": RECORDS}),
    "columns.json": pd.DataFrame(RECORDS).to_json(),
    "split.json": pd.DataFrame(RECORDS).to_json(orient="split"),
    "lists.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "blank-lines.jsonl": "\n" + JSON_LINES.replace("\n", "\r\n\r\n"),
}


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_IT)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    table = read(saved(tmp_path, name, AS_PEOPLE_SAVE_IT[name]))
    assert cells(table) == ROWS
    assert table.texts() == [row[1] for row in ROWS]


def test_a_reddit_dump_has_a_long_window_and_no_format_in_its_name(tmp_path):
    with zstd.open(
        tmp_path / "RS_2020.zst", "wt", options={zstd.CompressionParameter.window_log: 31}
    ) as file:
        file.write(JSON_LINES)
    with pytest.raises(zstd.ZstdError):
        zstd.decompress((tmp_path / "RS_2020.zst").read_bytes())
    assert cells(read(tmp_path / "RS_2020.zst")) == ROWS


awkward_text = st.text(st.sampled_from("ab é😷,;|\t\n\r\"'=+-@(0\\"), max_size=12)
any_text = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]), max_size=12)


@pytest.mark.parametrize(
    "suffix", [".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx", ".csv.gz", ".jsonl.zst"]
)
@given(
    st.lists(
        st.tuples(
            st.from_regex("[0-9]{1,20}", fullmatch=True), awkward_text | any_text, awkward_text
        ),
        min_size=1,
        max_size=6,
    )
)
def test_any_table_reads_back_equal(tmp_path, suffix, rows):
    write_table(pd.DataFrame(rows, columns=HEADER, dtype=object), tmp_path / f"table{suffix}")
    assert cells(read(tmp_path / f"table{suffix}")) == list(map(list, rows))


@given(st.lists(st.text('ab ,"', min_size=1).filter(str.strip), min_size=1, max_size=6))
def test_stray_quotes_in_an_unquoted_tsv_are_text(tmp_path, posts):
    posts = ['"opens', *posts, 'closes"']
    path = saved(tmp_path, "posts.tsv", "text\tlabel\n" + "".join(f"{post}\t1\n" for post in posts))
    assert read(path).cells("text") == posts


def test_quotes_that_could_merge_rows_of_a_csv_need_a_flag(tmp_path):
    path = saved(tmp_path, "posts.csv", 'text,label\nfine,0\n"opens,1\ncloses",0\n')
    with pytest.raises(UserError, match=r"row 3: .*--quoting"):
        read(path)
    assert read(path, quoting="none").texts() == ["fine", '"opens', 'closes"']
    assert read(path, quoting="minimal").texts() == ["fine", "opens,1\ncloses"]


def test_commas_in_a_single_column_are_text(tmp_path):
    path = saved(tmp_path, "posts.csv", 'text\nsick, again\n""\n"two\nlines"\n')
    assert read(path).texts() == ["sick, again", "", "two\nlines"]


def test_flags_override_detection(tmp_path):
    path = saved(tmp_path, "posts.csv", "text:label\nгрипп:1\n".encode("cp1251"))  # noqa: RUF001
    assert cells(read(path, encoding="cp1251", delimiter=":")) == [["грипп", "1"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "wide.csv",
            "text,label\nfine,1\nsick, again,1\n",
            "row 3: 3 cells where the header has 2",
        ),
        ("narrow.csv", 'text,label\n"a\nb",1\nbroken\n', "row 4: 1 cell where"),
        ("open.csv", 'text,label\nfine,1\n"never, closed,1\nnext,0\n', "row 3: a quoted cell"),
        ("twice.csv", "text,text,label\na,b,1\n", "more than one column 'text'"),
        ("other.csv", "body,label\na,1\n", "columns are: body, label.*--text_column"),
        (
            "headless.csv",
            "my private flu story goes here,1\n",
            r"'text'\. Of the .* If it has no header row",
        ),
        ("empty.csv", "", "is empty"),
        ("empty.jsonl", "", "is empty"),
        ("bad.jsonl", '{"text": "a"}\n{"text": \n', "row 2: not valid JSON"),
        ("deep.jsonl", '{"text": "a", "x": ' + "[" * 101 + "]" * 101 + "}", "limit of 100 levels"),
        ("deeper.json", "[" * 100_000, "limit of 100 levels"),
        ("cut.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cut-off archive"),
        ("cut.csv.zst", zstd.compress(CLEAN.encode())[:-9], "cut-off archive"),
        ("fake.xlsx", CLEAN, "not a readable xlsx"),
        ("fake.parquet", CLEAN, "not readable Parquet"),
        ("long.csv", "text,label\n" + "a" * 1_000_001 + ",1\n", "row 2: a cell is over the limit"),
    ],
    ids=lambda value: value if str(value).count(".") in (1, 2) and len(value) < 15 else "",
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(saved(tmp_path, name, content))


def test_a_wrong_encoding_names_the_row(tmp_path):
    with pytest.raises(UserError, match="row 3: not valid utf-8"):
        read(saved(tmp_path, "posts.csv", CLEAN.encode("cp1252")), encoding="utf-8")


def test_archives_that_unpack_too_far_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 2**20)
    bomb = b"text,label\n" + b"a,1\n" * 2**20
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/worksheets/sheet1.xml", bomb)
    for path in (tmp_path / "bomb.xlsx", saved(tmp_path, "bomb.csv.gz", gzip.compress(bomb))):
        with pytest.raises(UserError, match="200 times its size"):
            read(path)


def test_a_workbook_with_notes_a_title_and_padded_ids(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("May")
    for row in (["Flu posts"], [], HEADER, [7, "NA", 1.0], [], [8, "ill", 0]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    workbook.save(tmp_path / "posts.xlsx")
    table = read(tmp_path / "posts.xlsx")
    assert cells(table) == [["007", "NA", "1"], ["8", "ill", "0"]]
    assert list(table.frame.index) == [4, 6]

    workbook.copy_worksheet(sheet).title = "June"
    workbook.save(tmp_path / "posts.xlsx")
    with pytest.raises(UserError, match="--sheet: May, June"):
        read(tmp_path / "posts.xlsx")
    assert len(read(tmp_path / "posts.xlsx", sheet="june").frame) == 2
