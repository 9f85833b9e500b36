from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken, ByteLevelBPETokenizer, Tokenizer

from hmc_emotion.data.masking import with_masking


@given(
    st.lists(st.sampled_from(["flu", "é", "🤒", " ", "\n"]), min_size=1)
    .map("".join)
    .filter(str.strip)
)
def test_added_tokens_of_spaces_survive_the_stripping_of_a_post(post):
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(["flu flu"], show_progress=False)
    stock = Tokenizer.from_str(trained.to_str())
    stock.add_tokens([AddedToken("  ", normalized=True)])  # as ModernBERT has
    ours = with_masking(with_masking(stock, "paper"), "short")
    assert ours.encode(post).ids == stock.encode(post.strip()).ids
