import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import AffinityPropagation
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from support.histories import LEXICON, lexicon_text

from hmc_emotion import UserError
from hmc_emotion.data.formats.cells import post_or_history
from hmc_emotion.features.bags import BagOfEmotions, BagOfWords
from hmc_emotion.features.lexicons import read_lexicon
from hmc_emotion.features.sub_emotions import BagOfSubEmotions
from hmc_emotion.features.word_vectors import FastTextVectors

POSTS = st.lists(st.lists(st.sampled_from(["aa", "Bb", "cc", "7"])).map(" ".join), max_size=6)


@given(POSTS, st.integers(1, 3))
def test_counts_are_scikit_learns_and_a_history_is_the_sum_of_its_posts(posts, ngram):
    texts = ["aa bb cc", "aa bb cc", *posts]
    bag = BagOfWords(ngram).fit(texts)
    reference = CountVectorizer(ngram_range=(1, ngram), min_df=2, token_pattern="[a-z]+")
    counts = bag.transform(texts).toarray()
    assert sorted(counts.T.tolist()) == sorted(reference.fit_transform(texts).toarray().T.tolist())
    assert bag.transform([post_or_history(texts)]).toarray().tolist() == [counts.sum(0).tolist()]


def test_plain_emotions_count_only_the_lexicons_words():
    bag = BagOfEmotions({"fear": ["dark"], "sadness": ["dark", "loss"]}, ngram=1)
    assert bag.fit_transform(["Dark day", "a dark loss"]).toarray().tolist() == [[1, 1], [1, 2]]


@pytest.fixture
def two_fears(tmp_path):
    angles = {"dark": 0, "night": 0.1, "black": 0.15, "war": 1.5, "gun": 1.6, "bomb": 1.64}
    rows = [f"{word} {np.cos(x)} {np.sin(x)}" for word, x in (angles | {"tank": 1.3}).items()]
    (tmp_path / "words.vec").write_text("\n".join(["7 2", *rows]))
    lexicon = {"fear": [*angles, "unheard"], "joy": ["unknown"]}
    return BagOfSubEmotions(lexicon, FastTextVectors(str(tmp_path / "words.vec")))


def test_a_word_stands_for_its_nearest_cluster(two_fears):
    members = two_fears.prepare().members(two_fears.lexicon)
    assert members == {"fear1": ["night", "black", "dark"], "fear2": ["gun", "bomb", "war"]}
    assert list(two_fears.symbols(["tank", "dark", "unheard"])) == [(1,), (0,), ()]


def test_a_category_that_never_converges_is_one_sub_emotion(two_fears, monkeypatch, capsys):
    def oscillate(self, cosines):
        warnings.warn("did not converge", ConvergenceWarning, stacklevel=1)
        return np.full(len(cosines), -1)

    monkeypatch.setattr(AffinityPropagation, "fit_predict", oscillate)
    assert two_fears.prepare().names_ == ["fear1"]
    assert "fear did not converge" in capsys.readouterr().err


def test_a_lexicon_reads_the_same_however_it_was_saved(tmp_path):
    path, expected = tmp_path / "lexicon.txt", {k: sorted(words) for k, words in LEXICON.items()}
    resaved = "Terms of use.\n\nterm;category;value\n" + lexicon_text().upper().replace("\t", ";")
    for text in (lexicon_text(), resaved):
        path.write_text(text, "utf-16", newline="\r\n")
        assert read_lexicon(path) == expected
    path.write_text("dark\tfear\t1\nloss\tsadness\n")
    with pytest.raises(UserError, match="row 2"):
        read_lexicon(path)
    path.write_text("word,joy,sadness\nsad,0,1\nhappy,1,0\n")
    with pytest.raises(UserError, match="no row of a term, a category"):
        read_lexicon(path)


def test_empath_has_eight_emotions_and_two_polarities(real_data):
    assert len(read_lexicon("empath")) == 10
