"""eRisk's server. The token is part of each address, so no address is logged or shown."""

import json
from http.client import HTTPException
from typing import Any, Literal
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen  # unlike requests and httpx, it logs no address

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from hmc_emotion.data.formats.cells import listed_post
from hmc_emotion.errors import UserError
from hmc_emotion.notices import notice

# By the word after `get` in the address: writings from 2019 to 2024, discussions in 2025.
Protocol = Literal["writings", "discussions"]

_FIRST_WAIT_SECONDS = 0.5  # it doubles, so that the tries take two minutes in all
_TRIES = 9
_TIMEOUT_SECONDS = 120
_PASSING_STATUSES = (408, 429)


class RefusedError(UserError):
    def __init__(self, status: int) -> None:
        super().__init__(
            f"The server refused, with status {status}. Check --server, --protocol and the token."
        )
        self.status = status


class Writing(BaseModel, coerce_numbers_to_str=True):
    nick: str
    number: int
    title: str | None = None
    content: str | None = None

    @property
    def text(self) -> str:
        return listed_post({"title": self.title, "text": self.content})


class _Message(BaseModel, coerce_numbers_to_str=True):
    author: str | None = None
    title: str | None = None
    body: str | None = None


class Discussion(_Message):
    """A thread that the subject took part in. Their own words in it count as one writing."""

    nick: str = Field(alias="targetSubject")
    number: int
    comments: list[_Message] | None = None

    @property
    def text(self) -> str:
        own = (each for each in [self, *(self.comments or ())] if each.author == self.nick)
        texts = (listed_post({"title": each.title, "text": each.body}) for each in own)
        return "\n".join(filter(None, texts))


def retrying() -> Retrying:
    """For a whole round. Answers that were sent again blindly could be taken for the next one's."""

    def tell(state: RetryCallState) -> None:
        cause = state.outcome and state.outcome.exception()
        notice(f"{cause}. Trying again in {state.upcoming_sleep:g} s.")

    return Retrying(
        retry=retry_if_exception_type(ConnectionError),
        wait=wait_exponential(_FIRST_WAIT_SECONDS),
        stop=stop_after_attempt(_TRIES),
        before_sleep=tell,
        reraise=True,
    )


class Server:
    """A failure that may pass is a `ConnectionError`."""

    def __init__(self, address: str, token: str, protocol: Protocol) -> None:
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise UserError("--server must be an address such as https://HOST/challenge.")
        self._address, self._token = address.rstrip("/"), quote(token.strip(), safe="")
        self._protocol = protocol

    def writings(self) -> list[Writing | Discussion]:
        """The current round's. None are left when the task is over."""
        reply = self._call(f"get{self._protocol}/{self._token}")
        shape: Any = list[Writing] if self._protocol == "writings" else list[Discussion]
        try:
            return list(TypeAdapter(shape).validate_json(reply))
        except ValidationError:
            raise UserError(
                f"The reply is not a list of {self._protocol}. Check --server and --protocol."
            ) from None

    def submit(self, run: int, answers: list[dict[str, Any]], may_have_them: bool) -> None:
        try:
            self._call(f"submit/{self._token}/{run}", json.dumps(answers).encode())
        except RefusedError as refusal:
            refused = f"The server refused run {run}, with status {refusal.status}."
            if not may_have_them:
                raise UserError(f"{refused} Give one --rule for each run of the team.") from None
            notice(f"{refused} It may have those answers already.")

    def _call(self, path: str, body: bytes | None = None) -> bytes:
        request = Request(f"{self._address}/{path}", body, {"Content-Type": "application/json"})
        try:
            with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return bytes(response.read())
        except HTTPError as error:
            if error.code < 500 and error.code not in _PASSING_STATUSES:
                raise RefusedError(error.code) from None
            cause = f"status {error.code}"
        except (OSError, HTTPException) as error:
            cause = type(getattr(error, "reason", error)).__name__
        raise ConnectionError(f"The server failed ({cause})")
