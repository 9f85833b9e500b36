"""The files in `exports/`, and the records here, are model-written in each platform's shape."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.data.formats import cells, json_records, limits
from hmc_emotion.data.formats.cells import post_or_history
from hmc_emotion.data.formats.post_table import Table
from hmc_emotion.data.formats.writing import write_table
from hmc_emotion.data.intake import load_histories, load_posts
from hmc_emotion.data.options import DataOptions, ReadOptions
from hmc_emotion.data.stream import open_stream, text_column

EXPORTS = Path(__file__).with_name("exports")
FLU, CUP, DAY = "my flu is back and I cannot get up", "cup fever grips the whole town", "2024-01-02"
TEXT = [text_column(ReadOptions(), ReadOptions())]


def tables(path, **options):
    options = ReadOptions(**options)
    with open_stream(path, options, [text_column(options, ReadOptions())]) as stream:
        return list(stream)


def texts(path, **options):
    return [text for table in tables(path, **options) for text in table.texts()]


def posts(*found):
    fields = (Table.texts, Table.own_ids, Table.authors, Table.times, Table.languages)
    return [
        post
        for table in found
        for post in zip(*(field(table) for field in (*fields, Table.reposts)), strict=True)
    ]


def saved(tmp_path, records, name="posts.jsonl"):
    (tmp_path / name).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return tmp_path / name


def test_the_sample_exports_give_their_posts(capsys):
    first, second, third = texts(EXPORTS / "stream_v1.json")
    assert (first[-16:], second[-16:], third) == ("chemo on Monday.", "in hospital now.", FLU)
    assert len(set(texts(EXPORTS / "twarc2_pages.jsonl"))) == 6
    assert texts(EXPORTS / "mastodon.json")[:2] == [
        "@pat I've got the #flu & can't get up",
        "I'm fighting #depression again\n\n#mentalhealth",
    ]
    assert texts(EXPORTS / "reddit_comments.jsonl")[:4] == [FLU, "", CUP, ""]
    assert len(set(texts(EXPORTS / "entities.csv"))) == 2
    assert len(texts(EXPORTS / "jetstream.jsonl")) == 3
    assert "left out 2 records" in capsys.readouterr().err
    for name, unlabelled in (("label_studio.json", 0), ("doccano.jsonl", 3)):
        read = load_posts(EXPORTS / name)
        assert (read.label_counts(), len(read.unusable)) == ({"health": 6, "other": 6}, unlabelled)


def v1(number, text, **more):
    user = {"id_str": "7", "screen_name": "amy"}
    return {"id_str": number, "text": text, "user": user, "created_at": DAY, "lang": "en"} | more


def v2(number, text, **more):
    return {"id": number, "text": text, "author_id": "7", "created_at": DAY, "lang": "en"} | more


def status(number, content, **more):
    account = {"id": "1", "acct": "7"}
    return {"id": number, "content": content, "account": account, "created_at": DAY} | more


def event(number, kind="post", operation="create"):
    record = {"text": FLU, "langs": ["en", "de"], "createdAt": "1970-01-01T00:00:00Z"}
    commit = {"operation": operation, "collection": f"app.bsky.feed.{kind}", "rkey": number}
    return {"did": "7", "time_us": 17, "kind": "commit", "commit": commit | {"record": record}}


def view(number, text):
    record = {"text": text, "langs": ["en"], "createdAt": "1970-01-01T00:00:00Z"}
    return {"uri": number, "author": {"did": "7"}, "record": record, "indexedAt": DAY}


def thing(kind, number, **more):
    return {"kind": kind, "data": {"id": number, "author": "7", "created_utc": DAY} | more}


def listing(*things):
    return {"kind": "Listing", "data": {"after": None, "children": list(things)}}


V1 = [
    v1("1", "my flu…", extended_tweet={"full_text": FLU}, quoted_status=v1("8", CUP)),
    v1("2", "RT @bo: cup…", retweeted_status=v1("9", "cup…", extended_tweet={"full_text": CUP})),
]
V2 = [
    v2("1", "my…", note_tweet={"text": FLU}, referenced_tweets=[{"type": "quoted", "id": "9"}]),
    v2("2", "RT @bo: cup…", referenced_tweets=[{"type": "retweeted", "id": "9"}]),
]
INCLUDES = {"includes": {"tweets": [v2("9", CUP)], "users": [{"id": "7", "username": "amy"}]}}
TWEETS = [(FLU, "1", "7", DAY, "en", False), (f"RT @bo: {CUP}", "2", "7", DAY, "en", True)]
STATUSES = [
    status("1", "<p>flu<br />&lt;b&gt;</p>", spoiler_text="ill", language="en", reblog=None),
    status("2", "", reblog=status("9", f"<p>{CUP}</p>", language="en"), spoiler_text=""),
]
TOOTS = [("ill\nflu\n<b>", "1", "7", DAY, "en", False), (CUP, "2", "7", DAY, "en", True)]
THINGS = [
    thing("t3", "1", title="Ill", selftext=FLU),
    thing("t3", "2", title=CUP, selftext="", url="https://example.org"),
    thing("t3", "3", title=CUP, selftext="[removed]", author="[deleted]"),
    thing("t1", "4", body="&amp;gt; flu"),
]
REDDIT = [
    (text, str(number), author, DAY, "", False)
    for number, (text, author) in enumerate(
        [(f"Ill\n{FLU}", "7"), (CUP, "7"), (CUP, ""), ("> flu", "7")], start=1
    )
]
THREAD = thing(
    "t3", "3", **THINGS[2]["data"], replies=listing(THINGS[3], thing("more", "5", children=["6"]))
)
SKEETS = [(FLU, "1", "7", DAY, "en", False), (CUP, "2", "7", DAY, "en", True)]
CASES = {
    "1.1 stream": (
        [{"limit": {"track": 4}}, V1[0], {"delete": {"status": {"id": 5}}}, V1[1]],
        TWEETS,
    ),
    "1.1 search": ([{"statuses": V1, "search_metadata": {"count": 2}}], TWEETS),
    "2 pages": ([{"data": V2, **INCLUDES}, {"meta": {"result_count": 0}}], TWEETS),
    "2 stream": ([*({"data": each, **INCLUDES} for each in V2), {"errors": [{}]}], TWEETS),
    "2 flattened": (
        [V2[0], V2[1] | {"referenced_tweets": [v2("9", CUP, type="retweeted")]}],
        TWEETS,
    ),
    "Mastodon": (STATUSES, TOOTS),
    "Mastodon search": ([{"accounts": [], "statuses": STATUSES}], TOOTS),
    "Mastodon stream": (
        [
            *({"event": "update", "payload": json.dumps(each)} for each in STATUSES),
            {"event": "delete", "payload": "3"},
        ],
        TOOTS,
    ),
    "Reddit dump": ([each["data"] for each in THINGS], REDDIT),
    "Pushshift": ([{"data": [each["data"] for each in THINGS]}], REDDIT),
    "Reddit listing": ([listing(*THINGS[:2], THREAD)], REDDIT),
    "Jetstream": (
        [event("1", "like"), event("2"), event("3", operation="delete"), event("4", "repost")],
        [(FLU, "at://7/app.bsky.feed.post/2", "7", "17", "en", False)],
    ),
    "Bluesky search": ([{"posts": [view("1", FLU)], "cursor": "25"}], SKEETS[:1]),
    "Bluesky feed": (
        [
            {
                "feed": [
                    {"post": view("1", FLU)},
                    {"post": view("2", CUP), "reason": {"by": {"did": "8"}}},
                ]
            }
        ],
        SKEETS,
    ),
    "plain": (
        [{"text": FLU, "Post ID": 1, "Author": 7, "createdAt": DAY, "Language": "EN"}],
        SKEETS[:1],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_an_export_gives_the_same_posts_however_it_is_saved(tmp_path, name, monkeypatch):
    records, expected = CASES[name]
    (table,) = tables(saved(tmp_path, records))
    assert posts(table) == expected
    assert posts(Table.of("a frame", pd.DataFrame(records, dtype=object), TEXT)) == expected

    document = records[0] if len(records) == 1 else records
    (tmp_path / "whole.json").write_text(json.dumps(document, indent=1))
    pd.DataFrame(records, dtype=object).to_csv(tmp_path / "python.csv", index_label="row")
    for suffix in ("csv", "parquet"):  # as `predict` writes them, for `trend` to read
        write_table(table.frame, tmp_path / f"written.{suffix}")
    for path in tmp_path.iterdir():
        assert posts(*tables(path)) == expected, path.name


@pytest.mark.parametrize("name", ["1.1 stream", "2 flattened", "Mastodon", "Jetstream"])
def test_flattened_and_typed_columns_are_read_too(tmp_path, name):
    records, expected = CASES[name]
    pd.json_normalize(records).to_csv(tmp_path / "flat.csv", index=False)
    assert posts(*tables(tmp_path / "flat.csv")) == expected
    pd.DataFrame(records).drop(columns="delete", errors="ignore").to_parquet(tmp_path / "t.parquet")
    for table in (
        *tables(tmp_path / "t.parquet"),
        Table.of("", pd.read_parquet(tmp_path / "t.parquet"), TEXT),
    ):
        assert [post for post in posts(table) if post[0]] == expected


def test_chunks_are_bounded_by_size_and_may_hold_no_post(tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "_CHUNK_CHARACTERS", 1)
    found = tables(
        saved(tmp_path, [event("1", "like"), event("2"), event("3", "like"), event("4")])
    )
    assert [table.frame.index.tolist() for table in found] == [[2], [4]]
    with pytest.raises(UserError, match="1 record, and none is a post"):
        tables(saved(tmp_path, [event("1", "like")]))


@given(st.lists(st.lists(st.text('a,[]"\n ', max_size=5), max_size=9), min_size=1, max_size=3))
def test_lists_are_streamed_across_blocks(tmp_path, monkeypatch, pages):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 40)
    pages = [*pages, ["last"]]
    (tmp_path / "pages.json").write_text("\n".join(json.dumps(page, indent=1) for page in pages))
    assert tables(tmp_path / "pages.json")[0].cells("text") == sum(pages, [])  # noqa: RUF017


@pytest.mark.parametrize("end", ["", ",", ', {"text"', '] {"text": "b"}', ' {"text": "b"}]'])
def test_a_list_that_is_cut_off_is_refused(tmp_path, end):
    (tmp_path / "cut.json").write_text('[\n{"text": "a"}' + end)
    with pytest.raises(UserError, match="row 2: not valid JSON"):
        tables(tmp_path / "cut.json")


def task(text, *answers, **more):
    def annotation(choice):
        result = [{"type": "choices", "from_name": "kind", "value": {"choices": [choice]}}]
        return {"result": result, "was_cancelled": choice == "cancelled"}

    return {"id": 1, "data": {"tweet": text}, "annotations": list(map(annotation, answers))} | more


def answer(text, **more):
    return {"id": 1, "text": text, "annotator": 1, "annotation_id": 2, "lead_time": 1.5} | more


LABELLED = {
    "Label Studio": [
        task("a", "ill", "well", "ill"),
        task("b", "cancelled", "well"),
        task("c", "ill", "well"),
        task("d", predictions=task("d", "ill")["annotations"]),
    ],
    "JSON-MIN": [answer("a", kind="ill"), answer("b", kind="well"), answer("c")],
    "doccano 1.2": [
        {"text": t, "labels": each} for t, each in zip("abc", [["ill"], ["well"], []], strict=True)
    ],
    "doccano 1.6": [
        {"id": 1, "data": "a", "label": ["ill"]},
        {"id": 2, "data": "b", "label": ["well"]},
    ],
    "cats": [{"text": "a", "cats": ["ill"]}, {"text": "b", "cats": {"ill": 0.0, "well": 1.0}}],
    "Prodigy": [
        {"text": "a", "accept": ["ill"], "answer": "accept"},
        {"text": "b", "accept": [0], "options": [{"id": 0, "text": "well"}], "answer": "accept"},
        {"text": "c", "accept": ["ill"], "answer": "reject"},
        {"text": "d", "accept": ["ill"], "answer": "ignore"},
    ],
    "Prodigy, a label at a time": [
        {"text": text, "label": label, "answer": reply}
        for text, label, reply in [
            ("a", "ill", "accept"),
            ("b", "well", "accept"),
            ("a", "well", "reject"),
        ]
    ],
}


def labelled(data, **options):
    read = load_posts(data, DataOptions(**options))
    return list(zip(read.texts, (read.label_names[each] for each in read.targets), strict=True))


@pytest.mark.parametrize("name", LABELLED)
def test_labelling_tools_give_their_labels(tmp_path, name):
    frame = pd.DataFrame(LABELLED[name])
    write_table(frame, tmp_path / "labels.csv")
    for data in (saved(tmp_path, LABELLED[name]), tmp_path / "labels.csv", frame):
        assert labelled(data) == [("a", "ill"), ("b", "well")]


def test_a_yes_or_no_question_has_two_labels(tmp_path):
    replies = zip("abc", ["accept", "reject", "ignore"], strict=True)
    path = saved(
        tmp_path, [{"text": text, "label": "ILL", "answer": each} for text, each in replies]
    )
    assert (
        labelled(path) == labelled(path, label_column="label") == [("a", "ILL"), ("b", "not ILL")]
    )


def test_of_several_questions_one_is_chosen(tmp_path):
    record = task("a", "ill")
    mood = {"type": "choices", "from_name": "mood", "value": {"choices": ["sad"]}}
    record["annotations"][0]["result"].append(mood)
    with pytest.raises(UserError, match="--label_column: kind, mood"):
        labelled(saved(tmp_path, [record]))
    assert labelled(saved(tmp_path, [record]), label_column="mood") == [("a", "sad")]


def test_flags_reach_into_nested_values_and_win_over_the_platform(tmp_path):
    records = [{"a": {"b": [{"c": text}], "y": {"z": 1}, "by": "amy"}} for text in "pq"]
    options = {"text_column": "a.b.0.c", "label_column": "a.y.z", "group_column": "a.by"}
    assert labelled(saved(tmp_path, records), **options) == [("p", "1"), ("q", "1")]
    with pytest.raises(UserError, match=r"no column 'a\.typo'"):
        texts(saved(tmp_path, records), text_column="a.typo")
    assert texts(saved(tmp_path, V1), text_column="quoted_status.text") == [CUP, ""]
    assert texts(saved(tmp_path, V1), text_column="text")[0] == FLU
    assert len(texts(EXPORTS / "twarc2_pages.jsonl", text_column="data")) == 6


@pytest.mark.parametrize(
    ("record", "options", "message"),
    [
        ({"text": {"en": FLU}}, {}, r"row 1, text: an object is no post.*en\. .*text\.KEY"),
        ({"text": [{"body": FLU}]}, {}, "an object is no post"),
        ({"text": [[FLU]]}, {}, "a list of 1 items is no post"),
        ({"text": [{"id": 1, "text": FLU}]}, {}, "pages of posts"),
        ({"label": ["a", "b"]}, {}, "row 1, label: a list of 2"),
        ({"label": '["a", "b"]'}, {}, "a list of 2"),
        ({"label": "a#b", "Comments": []}, {}, "a list of 2"),
        ({"label": [[0, 2, "ORG"]]}, {}, "a list of 3"),
        ({"place": {"name": "x"}}, {"group_column": "place"}, r"place\.KEY"),
    ],
)
def test_a_container_is_never_a_value(tmp_path, record, options, message):
    with pytest.raises(UserError, match=message) as refusal:
        labelled(saved(tmp_path, [{"text": FLU, "label": "a"} | record]), **options)
    assert "flu" not in str(refusal.value)


def test_an_author_makes_histories_only_when_asked(tmp_path):
    comments = [
        {"author": author, "body": f"post {day}", "created_utc": 1704189600 + day, "label": 1}
        for day, author in [(2, "amy"), (1, "amy"), (3, "[deleted]"), (4, "amy")]
    ]
    assert not load_posts(saved(tmp_path, comments)).of_users
    (history,) = load_histories(saved(tmp_path, comments), DataOptions(), DataOptions()).texts
    assert cells.split_history(history) == ["post 1", "post 2", "post 4"]


@given(st.lists(st.sampled_from([*"&;#\n []\u037e", "amp;", "lt", "x26", "38", "91", "deleted"])))
def test_reading_a_text_again_changes_nothing(pieces):
    once = post_or_history("".join(pieces))
    assert post_or_history(once) == once


def test_entities_are_decoded_for_models_only():
    link = "see x.org/?a=1&copy=1&copyright;"
    frame = pd.DataFrame({"text": ["I&#x27;m ill &amp;amp; low", link], "label": ["a", "b"]})
    read = load_posts(frame)
    assert read.texts == ["I'm ill & low", link]
    assert read.frame["text"].tolist() == frame["text"].tolist()
    assert read.fingerprint != load_posts(frame.assign(text=read.texts)).fingerprint


def test_predict_keeps_the_users_columns_and_trend_reads_them(trained, tmp_path):
    model, output = trained().output_dir, tmp_path / "predicted.csv"
    assert hmc_emotion.predict(model, EXPORTS / "entities.csv", output) == 4
    written = pd.read_csv(output)
    assert written["text"].tolist() == pd.read_csv(EXPORTS / "entities.csv")["text"].tolist()
    assert written["p_health"][::2].tolist() == written["p_health"][1::2].tolist()

    def counted(posts, **options):
        table = hmc_emotion.trend(model, posts, "health", tmp_path / "trend", **options).table
        return dict(zip(table["period"], table["posts"], strict=True))

    for name, number in [("jetstream", 3), ("twarc2_pages", 6), ("reddit_comments", 3)]:
        hmc_emotion.predict(model, EXPORTS / f"{name}.jsonl", output := tmp_path / f"{name}.csv")
        assert counted(EXPORTS / f"{name}.jsonl") == counted(output) == {"2024-01-01": number}
    assert counted(
        EXPORTS / "crowdtangle.csv",
        text_column="Message",
        date_column="Post Created",
        timezone="America/Sao_Paulo",
        every="day",
    ) == {"2021-07-04": 1, "2021-07-05": 2}


def test_links_come_from_the_platforms_own_field(tmp_path):
    links = {"urls": [{"expanded_url": "https://example.org/health/1"}]}
    path = saved(tmp_path, [v1("1", "see https://t.co/a", entities=links)])
    assert hmc_emotion.label_by_url(path, {"ill": ["health"]}, tmp_path / "out.csv")["ill"] == 1


def test_inspect_works_without_labels(tmp_path, tiny, cli):
    path = saved(tmp_path, [*V1, V1[0], v1("3", "[deleted]")])
    report = hmc_emotion.inspect(path, EXPORTS / "doccano.jsonl", tiny())
    assert (report["rows"], report["unusable_rows"], report["repeats"]) == (4, 1, 1)
    assert (report["reposts"], report["languages"]) == (1, {"en": 4})
    assert report["overlap"] == {"posts": 2, "rows": 3, "other_rows": 2}
    assert "Read as: Twitter" in cli("inspect", path, "--encoder", tiny()).out
    flags = pd.DataFrame({"text": ["a", "b"], "verified": [0, 1], "pinned": [0, 0]})
    for data in (flags, flags.assign(label=None), saved(tmp_path, [task("a"), task("b")])):
        assert hmc_emotion.inspect(data, encoder=tiny())["rows"] == 2


def raw_posts(name):
    return [each for each in CASES[name][0] if not {"limit", "delete"} & each.keys()]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_predictions_from_several_platforms_read_back_as_the_same_posts(trained, tmp_path, suffix):
    names = ["1.1 stream", "2 stream", "Mastodon", "Reddit dump", "Bluesky search", "plain"]
    files = [tmp_path / f"{number}.jsonl" for number in range(len(names))]
    for file, name in zip(files, names, strict=True):
        file.write_text("\n".join(map(json.dumps, CASES[name][0])))
    hmc_emotion.predict(trained().output_dir, files, tmp_path / f"out.{suffix}")
    expected = [post for name in names for post in CASES[name][1]]
    found = posts(*tables(tmp_path / f"out.{suffix}"))
    assert [(*post[:4], post[5]) for post in found] == [(*post[:4], post[5]) for post in expected]


@pytest.mark.parametrize("other", ["1.1 stream", "Mastodon", "Jetstream"])
@pytest.mark.parametrize("chunk", [1, 10**6])
def test_one_file_of_two_platforms_is_refused(tmp_path, monkeypatch, other, chunk):
    monkeypatch.setattr(json_records, "_CHUNK_CHARACTERS", chunk)
    with pytest.raises(UserError, match="a file of its own"):
        tables(saved(tmp_path, [*raw_posts(other), *raw_posts("Reddit dump")]))
