"""A dump to label, and an annotator who knows the answers."""

from support.encoders import CUES, health_posts


def dump(rows=450):
    return health_posts(rows, seed=21)


def true_label(text):
    words = text.lower().split()
    return next(label for label, cues in CUES.items() if set(cues) & set(words))
