import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.utils import estimator_checks
from support.encoders import health_posts
from transformers import AutoModel, AutoTokenizer

from hmc_emotion import UserError
from hmc_emotion.features.bags import BagOfEmotions, BagOfWords
from hmc_emotion.features.concepts import MatchedConcepts, MetaMapConcepts
from hmc_emotion.features.embeddings import EncoderEmbeddings
from hmc_emotion.features.matching import Matcher
from hmc_emotion.features.semantic_types import SEMANTIC_TYPES
from hmc_emotion.features.sub_emotions import BagOfSubEmotions
from hmc_emotion.features.vocabularies import read_terms
from hmc_emotion.features.word_vectors import FastTextVectors
from hmc_emotion.features.words import HashedTfidf

# scikit-learn's other checks feed numbers, so it skips them for transformers of text.
CHECKS = (
    "check_estimator_cloneable check_estimator_repr check_estimator_tags_renamed "
    "check_valid_tag_types "
    "check_no_attributes_set_in_init check_parameters_default_constructible "
    "check_get_params_invariance "
    "check_set_params check_do_not_raise_errors_in_init_or_set_params check_mixin_order"
)


def names(types):
    return {SEMANTIC_TYPES[each] for each in types}


@pytest.mark.parametrize(
    "transformer",
    [
        EncoderEmbeddings(),
        MatchedConcepts(),
        MetaMapConcepts(),
        HashedTfidf(),
        BagOfWords(),
        BagOfEmotions(),
        BagOfSubEmotions(),
        FastTextVectors(),
    ],
    ids=repr,
)
def test_the_applicable_estimator_checks(transformer):
    for check in CHECKS.split():
        getattr(estimator_checks, check)(type(transformer).__name__, transformer)


def test_they_work_in_a_pipeline(tiny):
    posts = health_posts()
    union = make_union(EncoderEmbeddings(tiny()), MatchedConcepts(), HashedTfidf(2**10))
    pipeline = clone(make_pipeline(union, LogisticRegression())).fit(
        posts["text"][:200], posts["label"][:200]
    )
    assert (
        pickle.loads(pickle.dumps(pipeline)).score(posts["text"][200:], posts["label"][200:]) > 0.9
    )


def test_embeddings_are_the_padded_mean_and_are_cached(tiny, monkeypatch):
    texts = ["my flu is back again today", "flu", "so very bad"]
    inputs = AutoTokenizer.from_pretrained(tiny())(texts, padding=True, return_tensors="pt")
    sums = (
        AutoModel.from_pretrained(tiny())(**inputs).last_hidden_state
        * inputs["attention_mask"][..., None]
    ).sum(1)
    vectors = EncoderEmbeddings(tiny()).fit_transform(texts)
    np.testing.assert_allclose(vectors, torch.nn.functional.normalize(sums).detach(), atol=1e-5)
    monkeypatch.delattr(EncoderEmbeddings, "_embed")
    np.testing.assert_array_equal(
        EncoderEmbeddings(tiny()).fit_transform(texts[::-1]), vectors[::-1]
    )


phrases = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=3).map(tuple)


@given(st.sets(phrases, max_size=6), st.lists(st.sampled_from(["a", "b", "ab", "c"]), max_size=12))
def test_the_matcher_takes_the_leftmost_longest_whole_words(terms, words):
    expected, position = [], 0
    while position < len(words):
        longest = max(
            (term for term in terms if tuple(words[position : position + len(term)]) == term),
            key=len,
            default=(),
        )
        expected += [" ".join(longest)] if longest else []
        position += len(longest) or 1
    assert list(Matcher(map(" ".join, terms)).find(", ".join(words).upper())) == expected


def test_the_bundled_terms_know_everyday_words_but_not_links():
    found = MatchedConcepts().fit_transform(
        ["Got the #FLU", "Heart-attack!", "influential https://a.b/cancer @flu"]
    )
    assert found.shape == (3, 127)
    assert [names(row.indices) for row in found] == [{"dsyn"}, {"dsyn"}, set()]


def test_a_users_terms_from_a_table_or_pubtator(tmp_path):
    (tmp_path / "terms.csv").write_text(
        "Term;TUI;mention_count;term_occurrences\nGout;T047;5;5\nALL;T191;9;9\nlead;T196;1;50\n"
    )
    mentions = [
        "7\t0\t4\tGout\tT047\tC1",
        "7\t9\t13\tlead\tT196\tC2",
        "7\t1\t2\tx y\tUnknownType\tC3",
    ]
    (tmp_path / "corpus.txt").write_text(
        "\n".join(["7|t|Gout and lead", "7|a|" + "They lead. " * 9, *mentions, ""])
    )
    for name in ("terms.csv", "corpus.txt"):
        assert {term: names(types) for term, types in read_terms(tmp_path / name).items()} == {
            "gout": {"dsyn"}
        }
    (tmp_path / "terms.csv").write_text("term,type\ngout,disease\n")
    with pytest.raises(UserError, match="row 2: 'disease' is not a UMLS semantic type"):
        read_terms(tmp_path / "terms.csv")


def test_the_real_term_table_and_types(real_data):
    assert list(SEMANTIC_TYPES) == [
        line[:4]
        for line in (real_data / "concepts/SemanticTypes_2018AB.txt").read_text().splitlines()
    ]
    terms = read_terms(real_data / "concepts/medmentions_terms.tsv")
    assert "dsyn" in names(terms["asthma"])
    assert not {"is", "all"} & terms.keys()
