"""The one intake: files, corpora, labels, repeats and splits."""
