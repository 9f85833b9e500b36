"""Posts a second through the built-in concept matcher, on one core, from text to matrix."""

import argparse
import time

from harness import record, sample

from hmc_emotion.features.concepts import MatchedConcepts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terms", nargs="*", help="term tables to time beside the bundled one")
    matchers, rows = (
        [MatchedConcepts(each).fit() for each in [None, *parser.parse_args().terms]],
        [],
    )
    for corpus, size in (("news_headlines", 10_000), ("ill2021", 20_000), ("rhmd2022", 9_000)):
        texts = sample(corpus, size)["text"].tolist()
        for matcher in matchers:
            started = time.perf_counter()
            matcher.transform(texts)
            rate = round(size / (time.perf_counter() - started))
            rows.append({"corpus": corpus, "terms": len(matcher.terms_), "posts_per_second": rate})
    record("matcher", rows)


if __name__ == "__main__":
    main()
