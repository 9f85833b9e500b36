"""eRisk's server. The token is part of each address, so no address is logged or shown."""

import json
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen  # unlike requests and httpx, it logs no address

from pydantic import BaseModel, TypeAdapter, ValidationError

from hmc_emotion.errors import UserError
from hmc_emotion.notices import notice

_WAITS = (0.5, 1, 2, 4, 8, 16, 32, 64)  # seconds, after each failure in a row
_TIMEOUT_SECONDS = 120
_NOT_TAKEN = (429, 500, 503)


class RefusedError(UserError):
    def __init__(self, status: int) -> None:
        super().__init__(f"The server refused, with status {status}. Check --server and the token.")
        self.status = status


class Writing(BaseModel, coerce_numbers_to_str=True):
    nick: str
    number: int
    title: str | None = None
    content: str | None = None


class Server:
    def __init__(self, address: str, token: str) -> None:
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise UserError("--server must be an address such as https://HOST/challenge.")
        self._address, self._token = address.rstrip("/"), quote(token.strip(), safe="")
        self._failures = 0

    def writings(self) -> list[Writing]:
        """The current round's. None are left when the task is over."""
        while (reply := self._call(f"getwritings/{self._token}")) is None:
            pass
        try:
            return TypeAdapter(list[Writing]).validate_json(reply)
        except ValidationError:
            raise UserError("The reply is not a list of writings. Check --server.") from None

    def submit(self, run: int, answers: list[dict[str, Any]], may_have_them: bool) -> bool:
        """False if they may not have arrived. Sent again blindly, they could answer a new round."""
        try:
            if self._call(f"submit/{self._token}/{run}", json.dumps(answers).encode()) is None:
                return False
        except RefusedError as refusal:
            refused = f"The server refused run {run}, with status {refusal.status}."
            if not may_have_them:
                raise UserError(f"{refused} Give one --rule for each run of the team.") from None
            notice(f"{refused} It may have those answers already.")
        self._failures = 0
        return True

    def _call(self, path: str, body: bytes | None = None) -> bytes | None:
        request = Request(f"{self._address}/{path}", body, {"Content-Type": "application/json"})
        while True:
            try:
                with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                    return bytes(response.read())
            except HTTPError as error:
                status, cause = error.code, f"status {error.code}"
            except (OSError, HTTPException) as error:
                status, cause = None, type(getattr(error, "reason", error)).__name__
            if status and status < 500 and status not in (408, *_NOT_TAKEN):
                raise RefusedError(status)
            if self._failures == len(_WAITS):
                raise ConnectionError(f"The server still fails ({cause})")
            notice(f"The server failed ({cause}). Trying again in {_WAITS[self._failures]} s.")
            time.sleep(_WAITS[self._failures])
            self._failures += 1
            if status not in _NOT_TAKEN:
                return None
