import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmc_emotion.surveillance.alerts import adjusted, ears


@pytest.mark.parametrize("number", [1, 2])
def test_ears_raises_the_alarms_of_the_reference(real_data, number):
    parts = (pd.read_csv(real_data / f"alerts/salmonella_{each}.csv") for each in ("train", "test"))
    expected = pd.read_csv(real_data / f"alerts/EarsC{number}_pred.csv")["alarm"].astype(bool)
    found = ears(pd.concat(parts)["n_cases"].to_numpy(float), f"ears_c{number}")[1]
    assert found[-105:].tolist() == expected.tolist()


def test_c2_leaves_the_last_two_periods_out_of_its_baseline():
    values = np.array([1, 2, 1, 2, 1, 2, 1, 9, 9, 9.0])
    assert np.flatnonzero(ears(values, "ears_c1")[1]).tolist() == [7]
    assert np.flatnonzero(ears(values, "ears_c2")[1]).tolist() == [9]


def alerts(random, shares, sizes):
    """Of a model with 5% false positives that misses a fifth of the reports."""
    rates = random.binomial(sizes, 0.05 + 0.75 * np.asarray(shares)) / sizes
    return adjusted((rates - 0.05) / 0.75, sizes, rates * (1 - rates) / 0.75**2)[1]


@pytest.mark.parametrize("powers", [(3, 3), (1, 4), (1.3, 1.5)])
def test_flat_weeks_seldom_alert_whatever_their_volume(powers):
    random = np.random.default_rng(0)
    sizes = (10 ** random.uniform(*powers, 2_000)).astype(int)
    assert alerts(random, 0.05, sizes).mean() < 1 / 50


def test_a_doubling_is_caught_within_two_weeks():
    random, shares = np.random.default_rng(1), [0.05] * 10 + [0.1] * 2
    caught = [alerts(random, shares, np.full(12, 1_000))[10:].any() for _ in range(200)]
    assert np.mean(caught) >= 0.9


def test_a_flood_of_news_on_one_illness_is_no_wave_but_as_many_reports_are():
    parts, sizes = np.array([0.01] * 8 + [0.4]), np.full(9, 1_000)
    for share, expected in ((0.08, False), (0.5, True)):
        values = share * parts
        assert adjusted(values, sizes, values * (1 - values), parts)[1][-1] == expected


@given(st.lists(st.tuples(st.floats(-0.1, 1.1), st.integers(1, 5_000)), min_size=2, max_size=25))
def test_later_periods_change_nothing(periods):
    shares, sizes = map(np.array, zip(*periods, strict=True))
    whole, start = (adjusted(shares[:n], sizes[:n], np.full(25, 0.1)) for n in (None, -1))
    np.testing.assert_array_equal(np.array(whole)[:, :-1], np.array(start))
