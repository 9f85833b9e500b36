import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from support.encoders import emotion_posts, health_posts

from hmc_emotion import UserError
from hmc_emotion.evaluation.moments import Moments
from hmc_emotion.evaluation.vocabulary import Vocabulary
from hmc_emotion.labelling.choosing import audit_sizes
from hmc_emotion.surveillance.audit import overall_share
from hmc_emotion.surveillance.prevalence import Correction
from hmc_emotion.surveillance.shift import shift_of

# The last label is often taken for the first, and the middle one hardly ever.
CENTRES = np.array([[3, 0, 1], [-2, 3, 0], [1.5, 0, 3]])


def posts(random, size, shares, centres=CENTRES):
    targets = random.choice(len(shares), size, p=shares)
    return targets, softmax(centres[targets] + random.normal(0, 1.2, (size, len(shares))), axis=1)


def estimate(correction, probabilities, shift=None):
    squares = np.sum((probabilities @ correction.weights) ** 2, keepdims=True)
    return correction.estimate(
        np.array([len(probabilities)]), probabilities.sum(0)[None], squares, shift
    )


@given(
    st.lists(st.integers(0, 3), min_size=3, max_size=3).filter(any), st.sampled_from([[0], [0, 2]])
)
def test_any_mix_of_the_held_out_posts_is_estimated_exactly(copies, chosen):
    targets, probabilities = posts(np.random.default_rng(0), 300, [1 / 3] * 3)
    rows = np.repeat(np.arange(300), np.array(copies)[targets])
    found = estimate(Correction(Moments.of(targets, probabilities), chosen), probabilities[rows])
    assert found.share[0] == pytest.approx(np.isin(targets[rows], chosen).mean(), abs=1e-9)
    assert 0 <= found.interval[0] <= found.share <= found.interval[1] <= 1


@pytest.mark.parametrize(("labelled", "period"), [(150, 5_000), (5_000, 30)])
def test_intervals_cover_the_truth_and_the_larger_part_is_the_right_one(labelled, period):
    random, covered = np.random.default_rng(1), []
    for _ in range(200):
        correction = Correction(Moments.of(*posts(random, labelled, [1 / 3] * 3)), [0])
        found = estimate(correction, posts(random, period, [0.2, 0.1, 0.7])[1])
        covered.append(found.interval[0] <= 0.2 <= found.interval[1])
    assert 0.9 <= np.mean(covered) < 1
    assert (np.ptp(found.from_error_rates) > np.ptp(found.from_sample_size)) == (labelled < period)


def test_a_label_without_held_out_posts_does_no_harm():
    random = np.random.default_rng(2)
    correction = Correction(Moments.of(*posts(random, 3_000, [0.5, 0.5, 0])), [0])
    found = estimate(correction, posts(random, 3_000, [0.1, 0.9, 0])[1])
    assert found.share[0] == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("size", "skill", "message"), [(500, 0.1, "too weak"), (15, 1, "takes 10 of each")]
)
def test_what_cannot_be_corrected_is_refused(size, skill, message):
    held_out = posts(np.random.default_rng(3), size, [1 / 3] * 3, CENTRES * skill)
    with pytest.raises(UserError, match=message):
        Correction(Moments.of(*held_out), [0])


def interval_with_shift(random, stream):
    measured = Moments.of(*posts(random, 1_000, [1 / 3] * 3))
    correction, label = Correction(measured, [0]), stream[:, 0]
    shift = shift_of(measured, [0], stream.mean(0), np.mean(label * (1 - label)), len(stream), 0)
    return estimate(correction, stream, shift).interval[:, 0], estimate(correction, stream)


def test_posts_on_which_the_model_is_unsure_widen_the_interval_and_others_do_not():
    random, widths = np.random.default_rng(4), []
    for _ in range(40):
        wide, plain = interval_with_shift(random, posts(random, 2_000, [0.05, 0.75, 0.2])[1])
        widths.append(np.ptp(wide) / np.ptp(plain.interval))
    assert np.mean(widths) < 1.25
    harder = np.array([[3, 0, 1], [1, 2.5, 0], [1.5, 0, 3]])
    wide, plain = interval_with_shift(random, posts(random, 2_000, [0.05, 0.75, 0.2], harder)[1])
    assert wide[0] < 0.05 < wide[1] and plain.interval[0] > 0.15


def test_another_mix_of_labels_is_no_other_vocabulary():
    own, new = health_posts(600), health_posts(900, seed=5)
    known = Vocabulary.of(own["text"].tolist(), own["label"].to_numpy())
    known = Vocabulary.from_record(known.record())
    assert known.distance(Vocabulary.of(new["text"][new["label"] != "news"].tolist())) < 0.01
    assert known.distance(Vocabulary.of(emotion_posts()["text"].tolist())) > 0.025


@pytest.mark.parametrize("skill", [0, 1])
def test_an_audits_interval_holds_however_wrong_the_model_is(skill):
    random, covered = np.random.default_rng(5), []
    targets, probabilities = posts(random, 20_000, [0.08, 0.7, 0.22], CENTRES * skill)
    sizes, label = audit_sizes(probabilities), probabilities[:, 0]
    for _ in range(60):
        audit = np.argsort(random.random(len(sizes)) / sizes)[:150]
        found = overall_share(
            1.0 * (targets[audit] == 0), label[audit], 1 / sizes[audit], label.mean()
        )
        covered.append(found.low <= np.mean(targets == 0) <= found.high < found.low + 0.14)
    assert np.mean(covered) >= 0.9
