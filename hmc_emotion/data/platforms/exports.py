"""Telling whose export a table is, and leaving one post in each of its rows."""

from dataclasses import replace

import pandas as pd

from hmc_emotion.data.formats.cells import CONTAINERS, as_frame
from hmc_emotion.data.formats.nested import Rows, objects, unpacked
from hmc_emotion.data.platforms import (
    bluesky,
    doccano,
    label_studio,
    mastodon,
    prodigy,
    reddit,
    several,
    twitter,
)
from hmc_emotion.data.platforms.platform import PLAIN, Platform, Record

# The labelling tools come first, since their rows may keep the columns of a platform.
_MODULES = (several, label_studio, prodigy, bluesky, mastodon, reddit, twitter, doccano)
_SAMPLED_PAGES = 20


def recognise(frame: pd.DataFrame) -> Platform:
    rows = Rows(frame)
    for module in _MODULES:
        for page in ("", *module.PAGES):
            posts = _listed(rows, page) if page else rows
            for wrapper in ("", *module.WRAPPERS) if len(posts) or not page else ():
                found: Platform | None = module.recognise(posts.under(wrapper), wrapper or page)
                if found:
                    raw_columns = (*found.raw_columns, page, wrapper)
                    return replace(found, page=page, wrapper=wrapper, raw_columns=raw_columns)
    return PLAIN


def _listed(rows: Rows, page: str) -> Rows:
    lists = [cell for cell in rows[page] if cell is not None][:_SAMPLED_PAGES]
    return Rows(as_frame(list(enumerate(post for cell in lists for post in objects(cell)))))


def one_post_a_row(frame: pd.DataFrame, platform: Platform) -> tuple[pd.DataFrame, int]:
    """Also the number of records that are no posts, such as likes and notices of deletion."""
    if platform.page:
        frame = _without_pages(frame, platform)
    if platform.are_posts:
        are_posts = platform.are_posts(Rows(frame).under(platform.wrapper))
        if others := are_posts.count(False):
            # The columns that only those records fill go with them.
            absent = frame[are_posts].isna().all() & frame.notna().any()
            return frame.loc[are_posts, ~absent], others
    return frame, 0


def _without_pages(frame: pd.DataFrame, platform: Platform) -> pd.DataFrame:
    """Each post has its page's row number, and its page's plain values, such as a search term."""
    rows, posts = Rows(frame), list[tuple[int, Record]]()
    names = list(frame.columns)
    for number, listed, *cells in zip(
        frame.index, rows[platform.page], *(rows[name] for name in names), strict=True
    ):
        page = {name: cell for name, cell in zip(names, cells, strict=True) if cell is not None}
        if listed is None:
            posts.append((number, page))
            continue
        page = {name: unpacked(cell) for name, cell in page.items()}
        shared = {
            name: cell
            for name, cell in page.items()
            if not isinstance(cell, CONTAINERS) and name != platform.page
        }
        found = platform.posts_of_page(page, [listed] if type(listed) is dict else objects(listed))
        posts += [(number, shared | post if shared else post) for post in found]
    return as_frame(posts)
