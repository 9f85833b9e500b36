"""Made-up users and a lexicon, in the words that the tiny encoders know."""

import random

import pandas as pd

from support.encoders import CUES, FILLER

RISKY, SAFE = CUES["health"], CUES["figurative"]
LEXICON = {"fear": RISKY, "joy": SAFE, "trust": CUES["news"], "positive": FILLER[:8]}


def lexicon_text():
    terms = [term for words in LEXICON.values() for term in words]
    rows = (f"{t}\t{name}\t{int(t in words)}\n" for t in terms for name, words in LEXICON.items())
    return "".join(rows)


def users(size=80, seed=0):
    chance, rows = random.Random(seed), []
    for number in range(size):
        cues = (RISKY if number % 2 else SAFE) * 5 + RISKY + SAFE
        posts = [
            " ".join(chance.choices(FILLER, k=6) + chance.choices(cues, k=2))
            for _ in range(chance.randint(1, 12))
        ]
        rows.append({"user": f"u{seed}-{number}", "label": str(number % 2), "posts": posts})
    return pd.DataFrame(rows)


def as_rows(people):
    """A row for each post, a day apart."""
    rows = people.explode("posts").rename(columns={"posts": "text"})
    days = pd.to_timedelta(rows.groupby("user").cumcount(), "D")
    return rows.assign(date=pd.Timestamp("2020-01-09 08:00") + days).reset_index(drop=True)


def write_xml(path, user, rows):
    writings = "".join(
        f"<WRITING><TITLE> </TITLE><DATE> {row.date} </DATE><INFO> reddit post </INFO>"
        f"<TEXT> {row.text} </TEXT></WRITING>"
        for row in rows[::-1].itertuples()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<INDIVIDUAL>\n<ID> {user} </ID>\n{writings}</INDIVIDUAL>")
