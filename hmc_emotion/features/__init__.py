"""Embeddings, medical concepts and word counts, as scikit-learn transformers of lists of posts."""
