"""Stored models depend on these values. Changing one needs a new format version."""

from hmc_emotion.data.repeats import repeat_keys
from hmc_emotion.features.bags import BagOfWords
from hmc_emotion.features.semantic_types import SEMANTIC_TYPES
from hmc_emotion.features.words import HashedTfidf
from hmc_emotion.storage import digest

POST = "RT @amy: Can't shake this FLU, café 2 http://t.co/x"


def test_the_hashes_and_columns_of_format_1():
    assert repeat_keys([POST]).tolist() == [1018854918748446174]
    assert digest(BagOfWords(3).fit([POST] * 2).codes_.tolist()) == "058af9a6c5cf2682"
    assert digest(HashedTfidf().fit_transform([POST]).indices.tolist()) == "7b310838203d1083"
    assert digest(list(SEMANTIC_TYPES)) == "cc4874ef9e806817"
