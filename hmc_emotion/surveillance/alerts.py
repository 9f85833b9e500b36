"""Whether a period stands out from those before it. No later period is ever looked at."""

import numpy as np
from scipy.special import ndtri

from hmc_emotion.arrays import Array
from hmc_emotion.surveillance.shift import FALSE_RATE_ON_A_TOPIC

_EARS_BASELINE, _EARS_ALPHA = 7, 0.001
_GUARDS = {"ears_c1": 0, "ears_c2": 2}  # periods just before, in which a rise may have begun
_LONGEST_BASELINE, _SHORTEST_BASELINE, _ALPHA = 12, 3, 0.01


def ears(values: Array, method: str) -> tuple[Array, Array]:
    """The CDC's Early Aberration Reporting System (Hutwagner et al. 2003), as in R.

    Returns the expected values, NaN until there is a baseline, and the alerts.
    """
    expected, limits = np.full((2, len(values)), np.nan)
    reach = _EARS_BASELINE + _GUARDS[method]
    for now in range(reach, len(values)):
        baseline = values[now - reach :][:_EARS_BASELINE]
        expected[now] = baseline.mean()
        limits[now] = expected[now] + ndtri(1 - _EARS_ALPHA) * baseline.std(ddof=1)
    return expected, values > limits


def adjusted(
    shares: Array, people: Array, variances: Array, parts: Array | None = None
) -> tuple[Array, Array]:
    """EARS C2, with the variance of a random-effects model in place of that of seven values.

    A period's variance is that of its own sample, plus what the baseline's periods vary by beyond
    theirs (DerSimonian and Laird 1986). As in Farrington's method, earlier alerts are no baseline.

    Args:
        shares: Not kept within 0 and 1, which would hide their variation.
        variances: Of one person's value.
        parts: For a condition's share of all people, the part of them who name it.
    """
    expected, alerts = np.full(len(shares), np.nan), np.zeros(len(shares), bool)
    for now in range(_SHORTEST_BASELINE, len(shares)):
        end = max(_SHORTEST_BASELINE, now - _GUARDS["ears_c2"])
        baseline = np.arange(max(0, end - _LONGEST_BASELINE), end)
        if (~alerts[baseline]).sum() >= _SHORTEST_BASELINE:
            baseline = baseline[~alerts[baseline]]
        past, sizes = shares[baseline], people[baseline]
        within = max(np.average(variances[baseline], weights=sizes), 1e-9)
        scatter = sizes @ (past - np.average(past, weights=sizes)) ** 2 - (len(past) - 1) * within
        between = max(0, scatter / (sizes.sum() - sizes @ sizes / sizes.sum()))
        precisions = 1 / (between + within / sizes)
        expected[now] = np.average(past, weights=precisions).clip(0, 1)
        # Rare labels have skewed counts, for which the period's own variance and half a post allow.
        own = max(within, (within + variances[now]) / 2) / people[now]
        if parts is not None:  # more posts on a topic bring more false positives
            own += (
                FALSE_RATE_ON_A_TOPIC * (parts[now] - np.average(parts[baseline], weights=sizes))
            ) ** 2
        margin = ndtri(1 - _ALPHA) * np.sqrt(own + between + 1 / precisions.sum())
        alerts[now] = min(shares[now], 1) - 0.5 / people[now] > expected[now] + margin
    return expected, alerts
