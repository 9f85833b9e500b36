from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmc_emotion import UserError
from hmc_emotion.data.formats.dates import DateReader, date_column
from hmc_emotion.data.formats.tables import Table


def read(*cells, order=None, zone="UTC"):
    frame = pd.DataFrame({"date": cells}, index=range(2, len(cells) + 2), dtype=object)
    table, reader = Table.of("t.csv", frame, [date_column(None, True)]), DateReader(order, zone)
    reader.learn_order(table)
    times, _ = reader.read(table)
    reader.report_impossible()
    return [None if time is pd.NaT else time.to_pydatetime() for time in times]


@given(st.datetimes(datetime(1981, 1, 1), datetime(2079, 1, 1)))
def test_every_spelling_of_a_moment_reads_the_same(moment):
    moment = moment.replace(microsecond=0)
    seconds = int(moment.replace(tzinfo=UTC).timestamp())
    serial = (moment - datetime(1899, 12, 30)).total_seconds() / 86_400
    formats = ["%Y-%m-%dT%H:%M:%SZ", "%a %b %d %H:%M:%S +0000 %Y", "%d.%m.%Y %H:%M:%S"]
    formats += ["%d/%m/%y %I:%M:%S %p", "%Y/%m/%d %H:%M:%S", "%B %d, %Y %H:%M:%S UTC"]
    cells = [
        moment,
        seconds,
        seconds * 1000,
        seconds * 10**6,
        f"{seconds}.0",
        serial,
        str(serial).replace(".", ","),
    ]
    cells += [moment.strftime(each) for each in formats]
    assert set(read(*cells, order="day_first")) == {moment}


def test_zones_move_the_day_and_dates_without_one_stay():
    cells = [
        "2024-01-01T03:00Z",
        "1 Jan 2024 04:00 GMT+1",
        "Dec 31 2023 7pm PST",
        "2023-12-31 22:00",
    ]
    assert set(read(*cells, zone="America/New_York")) == {datetime(2023, 12, 31, 22)}


def test_the_order_comes_from_any_date_that_shows_it():
    assert read("01/02/2024", "", "13/02/2024")[:2] == [datetime(2024, 2, 1), None]
    assert read("01/02/2024", "02/13/2024")[0] == datetime(2024, 1, 2)
    assert read("1/31/24", "NA") == [datetime(2024, 1, 31), None]
    assert read("24-01-15", order="year_first") == [datetime(2024, 1, 15)]
    assert read("24-01-15", "99-12-31")[0] == datetime(2024, 1, 15)
    assert read("24-01-15", "31-12-99")[0] == datetime(2015, 1, 24)
    assert read("05/05/2024", "20240131") == [datetime(2024, 5, 5), datetime(2024, 1, 31)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "row 2: 01/02/2024 .* --date_order"),
        (["13/02/2024", "02/13/2024"], "row 2 and t.csv, row 3 put the day"),
        (["2024-02-30"], "cannot read '2024-02-30'"),
        (["my flu is back"], "cannot read the date"),
        *(
            ([cell], "cannot read")
            for cell in ["Jan 5", "March 2024", "2024-03", "Jan 5 7pm", "2024", "0"]
        ),
        (["1.71E+09"], "rounded"),
        (["24-01-15"], "--date_order day_first or year_first"),
        (["5 Jan 2024 10:00 IST"], "row 2: the time zone IST may mean .*--timezone"),
        (["5 Jan 2024 10:00 XYZ"], "XYZ is unknown"),
        (["2024-01-31"] * 100 + ["0"] * 11, "row 102: .*11 of 111 dates"),
    ],
)
def test_a_doubtful_date_is_an_error(cells, message):
    with pytest.raises(UserError, match=message):
        read(*cells)


@pytest.mark.parametrize(
    ("cell", "zone", "expected"),
    [
        ("2021-07-04 22:30:00 BRT", "America/Sao_Paulo", "2021-07-04 22:30"),
        ("2021-07-04 22:30:00 BRT", "UTC", "2021-07-05 01:30"),
        ("2021-07-04 22:30:00 CDT", "UTC", "2021-07-05 03:30"),
        ("2021-07-04 22:30:00 AEST", "UTC", "2021-07-04 12:30"),
        ("2021-07-04 22:30:00 BST", "Europe/London", "2021-07-04 22:30"),
        ("2021-01-04 22:30:00 CST", "America/Chicago", "2021-01-04 22:30"),
        ("2021-01-04 22:30:00 CST", "Asia/Shanghai", "2021-01-04 22:30"),
        ("2021-01-04 22:30:00 PST", "Asia/Manila", "2021-01-04 22:30"),
        ("2021-01-04 22:30:00 GST", "Asia/Dubai", "2021-01-04 22:30"),
        ("2021-01-04 22:30:00 -03", "UTC", "2021-01-05 01:30"),
        ("Mon Jan 04 22:30:00 NST 2021", "UTC", "2021-01-05 02:00"),
        ("Mon Jan 04 2021 22:30:00 GMT+0100 (CET)", "UTC", "2021-01-04 21:30"),
        ("Mon, 04 Jan 2021 22:30:00 GMT", "Asia/Tokyo", "2021-01-05 07:30"),
        ("Wed 13/01/2021 10:30 PM", "Asia/Tokyo", "2021-01-13 22:30"),
        ("13.01.2021", "Asia/Tokyo", "2021-01-13"),
        ("20210104T223000Z", "Asia/Tokyo", "2021-01-05 07:30"),
        ("2021-01-04T22:30:00.123456789Z", "UTC", "2021-01-04 22:30:00.123456"),
    ],
)
def test_zones_by_name_and_by_offset(cell, zone, expected):
    assert read(cell, zone=zone) == [datetime.fromisoformat(expected)]


def test_a_few_impossible_dates_are_counted_and_left_out(capsys):
    impossible = ["1970-01-01T00:00:00Z", "0001-01-01T00:00:00+14:00", "31/02/2024", "9" * 400]
    times = read(*impossible, *["2024-01-31"] * 5)
    assert times == [None] * 4 + [datetime(2024, 1, 31)] * 5
    assert "4 rows with an impossible date. The first: t.csv, row 2" in capsys.readouterr().err
