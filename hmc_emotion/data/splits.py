"""Train, validation and test sets that share no post."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hmc_emotion.data.labels import label_key, unknown_label
from hmc_emotion.data.posts import Posts
from hmc_emotion.errors import UserError
from hmc_emotion.notices import count, notice
from hmc_emotion.storage import digest

HELD_OUT_SHARE = 0.1
MIN_POSTS_PER_LABEL = 3
MIN_SCORED_POSTS = 10  # in cross-validation
FEW_LABELS = "`train adapt` is made for few labels, and holds none out."
_ROLES = ("train", "validation", "test")


@dataclass(frozen=True)
class Splits:
    train: Posts
    validation: Posts
    test: Posts

    @property
    def parts(self) -> dict[str, Posts]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @property
    def held_out_keys(self) -> NDArray[np.uint64]:
        return np.concatenate([self.validation.keys, self.test.keys])

    def unseen_by(self, learned: NDArray[np.uint64], model: str) -> Splits:
        """Without the held-out posts that a model, which a run starts from, has learned."""
        reason = f"held out here that {model} was trained on"
        held_out = [without_posts(part, learned, reason) for part in (self.validation, self.test)]
        if len(self.test) and not all(map(len, held_out)):
            raise UserError(f"{model} was trained on all the held-out posts. Use its own split.")
        return Splits(self.train, *held_out)

    @property
    def fingerprint(self) -> str:
        return digest([part.fingerprint for part in self.parts.values()])


def split_posts(
    posts: Posts,
    seed: int = 0,
    validation_seed: int | None = None,
    folds: int | None = None,
    fold: int = 0,
    naive: bool = False,
    balanced_test: bool = False,
    train_size: int | None = None,
) -> Splits:
    """Respect the splits that came with `posts`, and draw the others, stratified by label.

    `seed` draws the test set: a tenth, or fold `fold` of `folds`. `validation_seed` draws the
    validation set from the rest. A `naive` split ignores repeats, as the published ones do.
    A `balanced_test` set keeps as many posts of each label as it has of its rarest.
    `train_size` keeps so many training posts, drawn anew for each validation set and fold.
    """
    if train_size:
        whole = split_posts(posts, seed, validation_seed, folds, fold, naive, balanced_test)
        draw = np.random.default_rng([seed, validation_seed or 0, fold])
        return replace(whole, train=_sample(whole.train, train_size, draw))
    if not posts.multi_label:
        check_two_labels(posts)
    if "corpus" not in posts.frame:
        return _split(posts, seed, validation_seed, folds, fold, naive, balanced_test)

    # Each corpus is split as it would be alone, so that its scores compare with other runs'.
    roles, corpora = pd.Series("", posts.frame.index), posts.frame["corpus"].to_numpy()
    names = dict.fromkeys(corpora)
    for name in names:
        own = _as_it_was_read(posts.take(corpora == name), name)
        if len(names) > 1 and (own.frame["split"] == "train").all():
            roles[own.frame.index] = "train"
            continue
        parts = _split(own, seed, validation_seed, folds, fold, naive, balanced_test).parts
        for role, part in parts.items():
            roles[part.frame.index] = role
    train, validation, test = (posts.take((roles == role).to_numpy()) for role in _ROLES)
    if not naive:
        reason = "that repeated a held-out post of another corpus"
        validation = without_posts(validation, test.keys, reason)
        train = without_posts(train, posts.keys[roles.isin(_ROLES[1:])], reason)
    if not len(validation) or not len(test):
        raise UserError(f"{posts.origin.name}: no post is left to validate or to test on.")
    return Splits(train, validation, test)


def _as_it_was_read(posts: Posts, name: str) -> Posts:
    frame = posts.frame
    if "group" in frame and not frame["group"].any():  # the column is another corpus's
        frame = frame.drop(columns="group")
    posts = replace(posts, frame=frame, origin=replace(posts.origin, name=name))
    if posts.multi_label:
        return posts
    labels = sorted(set(frame["own_label"]), key=label_key)
    targets = pd.Index(labels).get_indexer(frame["own_label"]).astype(np.int64)
    return replace(posts, targets=targets, label_names=labels, label_sets=())


def _split(
    posts: Posts,
    seed: int,
    validation_seed: int | None,
    folds: int | None,
    fold: int,
    naive: bool,
    balanced_test: bool,
) -> Splits:
    _check_labels(posts)
    given = posts.frame["split"].to_numpy()
    train, validation, test = (
        posts.take(mask)
        for mask in (
            ~np.isin(given, ["validation", "test"]),
            given == "validation",
            given == "test",
        )
    )
    if not len(train):
        raise UserError(f"{posts.origin.name} has no training rows. Add a train split.")
    if folds and len(test):
        raise UserError(f"{posts.origin.name} has its own test split, so --folds cannot apply.")
    validation_share = HELD_OUT_SHARE
    if not len(test):
        shares = [1 / folds] * folds if folds else [HELD_OUT_SHARE, 1 - HELD_OUT_SHARE]
        chosen = _deal(train, shares, seed, naive) == fold
        train, test = train.take(~chosen), train.take(chosen)
        validation_share /= 1 - shares[0]
    if not len(validation):
        shares = [validation_share, 1 - validation_share]
        chosen = (
            _deal(train, shares, seed if validation_seed is None else validation_seed, naive) == 0
        )
        train, validation = train.take(~chosen), train.take(chosen)

    if not naive:
        validation = _without_overlap(validation, [test], "validation")
        train = _without_overlap(train, [validation, test], "training")
    splits = Splits(train, validation, _balanced(test, seed) if balanced_test else test)
    _check_splits(splits)
    return splits


def fold_numbers(posts: Posts, folds: int, seed: int) -> NDArray[np.int64]:
    """Stratified, with repeats in one fold. A post of no weight is in none, and gets -1."""
    return _deal(posts, [1 / folds] * folds, seed, naive=False)


def without_posts(posts: Posts, keys: NDArray[np.uint64], reason: str) -> Posts:
    """`posts` less those that repeat one of `keys`, with a notice that counts them."""
    repeated = posts.among(keys)
    if repeated.any():
        notice(f"{posts.origin.name}: removed {count(int(repeated.sum()), 'row')} {reason}.")
    return posts.take(~repeated)


def _sample(posts: Posts, size: int, draw: np.random.Generator) -> Posts:
    """Stratified, with every label, and part of each larger sample that `draw` would give."""
    labels = np.zeros(len(posts)) if posts.multi_label else posts.targets
    fewest = len(np.unique(labels))
    if not fewest <= size <= len(posts):
        raise UserError(
            f"--train_size can be from {fewest} to {len(posts):,}, the number of training posts "
            f"that {posts.origin.name} has."
        )
    shuffled = draw.permutation(np.argsort(posts.keys, kind="stable"))  # whatever the row order
    by_label = pd.Series(labels[shuffled]).groupby(labels[shuffled])
    share_before = by_label.cumcount() / by_label.transform("size")
    return posts.take(np.sort(shuffled[np.argsort(share_before.to_numpy(), kind="stable")[:size]]))


def _balanced(posts: Posts, seed: int) -> Posts:
    if posts.multi_label:
        raise UserError("--balanced_test needs one label for each post.")
    by_label = pd.Series(range(len(posts))).groupby(posts.targets)
    chosen = by_label.sample(by_label.size().min(), random_state=seed) if len(posts) else []
    if len(chosen) < len(posts):
        notice(f"Left out {count(len(posts) - len(chosen), 'test row')} to balance the labels.")
    return posts.take(np.sort(chosen).astype(int))


def _without_overlap(posts: Posts, held_out: list[Posts], role: str) -> Posts:
    if "group" in posts.frame:  # only the user's own splits can share a group
        groups = set().union(*(part.frame["group"] for part in held_out)) - {""}
        if (shared := posts.frame["group"].isin(groups).to_numpy()).any():
            raise UserError(
                f"{posts.place(int(shared.argmax()))}: its {'user' if posts.of_users else 'group'} "
                "is also in a held-out split. Move all its rows to one split."
            )
    keys = np.concatenate([part.keys for part in held_out])
    return without_posts(posts, keys, f"of {role} data that repeated a held-out post")


def _deal(posts: Posts, shares: Sequence[float], seed: int, naive: bool) -> NDArray[np.int64]:
    """The part, by its position in `shares`, that each post goes to. Units are never divided."""
    if not (is_drawn := posts.weights > 0).all():  # a picked post can only be trained on
        parts = np.full(len(posts), -1)
        if is_drawn.any():
            parts[is_drawn] = _deal(posts.take(is_drawn), shares, seed, naive)
        return parts
    unit_of_post, _ = pd.factorize(_units(posts, naive), sort=True)  # so row order does not matter
    sizes = np.bincount(unit_of_post)
    strata = _unit_strata(posts, unit_of_post, len(shares))
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    part_of_unit = np.zeros(len(sizes), dtype=np.int64)
    for stratum in np.unique(strata):
        units = shuffled[strata[shuffled] == stratum]
        # Units that would swamp a small part go first, while the large part has room.
        swamping = sizes[units] > min(shares) * sizes[units].sum() / 2
        units = units[np.argsort(-sizes[units] * swamping, kind="stable")]
        part_of_unit[units] = _fill(sizes[units].tolist(), shares)
    return np.asarray(part_of_unit[unit_of_post])


def _units(posts: Posts, naive: bool) -> NDArray[np.uint64]:
    own = np.arange(len(posts), dtype=np.uint64) if naive else posts.keys
    if "group" not in posts.frame:
        return own
    # Not joined up through repeats: retweets would chain most authors into one unit.
    groups = posts.frame["group"].to_numpy()
    return np.where(groups == "", own, pd.util.hash_array(groups))


def _unit_strata(posts: Posts, unit_of_post: NDArray[np.intp], parts: int) -> NDArray[np.int64]:
    """Each unit's commonest label; for a post with several emotions, its rarest one."""
    label_of_post = posts.targets
    if posts.multi_label:
        label_of_post = (posts.targets / (posts.targets.sum(axis=0) + 1)).argmax(axis=1)
    pairs = pd.DataFrame({"unit": unit_of_post, "label": label_of_post})
    counted = pairs.groupby(["unit", "label"]).size().sort_values(kind="stable").reset_index()
    strata = counted.drop_duplicates("unit", keep="last").sort_values("unit")["label"].to_numpy()
    # Strata with too few units to give every part one are dealt with the largest stratum.
    units_in = np.bincount(strata)
    too_few = parts if "group" not in posts.frame else 10
    return np.where(units_in[strata] < too_few, units_in.argmax(), strata)


def _fill(sizes: list[int], shares: Sequence[float]) -> list[int]:
    """Give each unit to the part that is furthest from its share, leaving no part empty."""
    filled, parts, chosen = [0] * len(shares), range(len(shares)), []
    for left, size in zip(range(len(sizes), 0, -1), sizes, strict=True):
        if left <= filled.count(0):
            part = max((each for each in parts if not filled[each]), key=shares.__getitem__)
        else:
            fullness = [(filled[each] + size / 2) / shares[each] for each in parts]
            part = fullness.index(min(fullness))
        filled[part] += size
        chosen.append(part)
    return chosen


def check_two_labels(posts: Posts) -> None:
    present = [name for name, rows in posts.label_counts().items() if rows]
    if len(present) < 2:
        raise UserError(
            f"{posts.origin.name} has only one label, {present[0]!r}. "
            "Training needs posts of at least two classes."
        )


def _check_labels(posts: Posts) -> None:
    if posts.multi_label or posts.frame["split"].notna().any():
        return
    distinct = posts.frame["key"].groupby(posts.targets).nunique()
    for target in distinct.index[distinct < MIN_POSTS_PER_LABEL]:
        raise UserError(
            f"{posts.place(int((posts.targets == target).argmax()))}: the label "
            f"{posts.label_names[target][:40]!r} has {count(distinct[target], 'distinct post')}, "
            f"and splitting needs {MIN_POSTS_PER_LABEL}. Mend it if it is a typo, or add posts. "
            f"{FEW_LABELS}"
        )


def _check_splits(splits: Splits) -> None:
    for name, part in splits.parts.items():
        if not len(part):
            raise UserError(
                f"{part.origin.name}: the {name} set would be empty. "
                f"It needs more distinct posts or groups, or fewer folds. {FEW_LABELS}"
            )
    if splits.train.multi_label:
        return
    learned = [name for name, rows in splits.train.label_counts().items() if rows]
    for part in (splits.validation, splits.test):
        for position in np.flatnonzero(~np.isin(part.targets, splits.train.targets)):
            place = f"{part.place(int(position))} (no training row has its label)"
            raise unknown_label(place, part.label_names[part.targets[position]], learned)
