"""What a platform's module says about an export."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from hmc_emotion.data.formats.nested import Rows

Record = dict[str, Any]
# Paths, of which the first that a row fills counts, or a function that gives each row's value.
Field = tuple[str, ...] | Callable[[Rows], list[Any]]


@dataclass(frozen=True)
class Platform:
    name: str = ""
    # By role: text, id, user, date, language, repost, url and label.
    fields: Mapping[str, Field] = field(default_factory=dict)
    # Columns that hold only the raw form of a field. Whoever asks for one gets the field.
    raw_columns: Collection[str] = ()
    # Columns whose usual names mean something else here. Only a flag chooses one.
    false_friends: Collection[str] = ()
    are_posts: Callable[[Rows], list[bool]] | None = None
    # Given a page and its list, the records that become rows.
    posts_of_page: Callable[[Record, list[Record]], Iterable[Record]] = lambda _, posts: posts
    page: str = ""  # where a row lists many posts
    wrapper: str = ""  # where a row holds its one post

    @property
    def shape(self) -> tuple[Any, ...]:
        """Equal for exports whose posts are read by the same rules."""
        return self.name, self.wrapper, self.fields.get("date")

    def offers(self, role: str, rows: Rows) -> bool:
        found = self.fields.get(role, ())
        return callable(found) or rows.under(self.wrapper).has(*found)

    def read(self, role: str, rows: Rows) -> list[Any]:
        found, posts = self.fields[role], rows.under(self.wrapper)
        return found(posts) if callable(found) else posts.first(found)


PLAIN = Platform()


def joined(*columns: list[Any]) -> list[Any]:
    """Each row's parts, such as a title and a body, with a line break between them."""
    texts: list[Any] = [None] * len(columns[0])
    for column in columns:
        texts = [
            part if text is None else text if part is None else f"{text}\n{part}"
            for text, part in zip(texts, column, strict=True)
        ]
    return texts
