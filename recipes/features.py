"""Embeddings, medical concepts or tf-idf, with a classical classifier.

Takes the flags of `hmc-emotion train`. Without --data, it runs on the bundled demo sample.

    python recipes/features.py --data news_headlines --classifier svm
"""

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    raise SystemExit(run_recipe("features"))
