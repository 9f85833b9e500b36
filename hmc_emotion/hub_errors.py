"""Why the Hub refused. Its client puts the reason after a first line that only has the status."""

from typing import Any

from hmc_emotion.errors import causes, first_line
from hmc_emotion.markup import one_line

_MAX_CHARACTERS = 300


def hub_cause(error: BaseException) -> str:
    if not (refusal := _refusal(error)):
        return first_line(list(causes(error))[:2][-1] if isinstance(error, RuntimeError) else error)
    said = getattr(refusal, "server_message", None) or refusal.response.reason_phrase
    if "metadata" in str(error):  # the client has listed what is wrong with a card
        said = str(error)
    return f"status {refusal.response.status_code}: {one_line(said)[:_MAX_CHARACTERS].rstrip('.')}"


def hub_remedy(error: BaseException) -> str | None:
    refusal, cause = _refusal(error), hub_cause(error).lower()
    status = refusal.response.status_code if refusal else 0
    if type(refusal).__name__ == "GatedRepoError":
        return "It is gated: accept its terms on its page, then run `hf auth login`."
    if status == 429:
        return "The Hub limits requests: wait some minutes. Logging in raises the limit."
    if status in (402, 413, 507) or (status and ("quota" in cause or "storage" in cause)):
        return "Free some storage on the Hub, or raise your quota."
    if "metadata" in cause or "yaml" in cause:
        return "Mend the lines between --- at the top of the model's README.md."
    return "Try again later." if status >= 500 else None


def hub_status(error: BaseException) -> int | None:
    return refusal.response.status_code if (refusal := _refusal(error)) else None


def _refusal(error: BaseException) -> Any:
    answered = (each for each in causes(error) if getattr(each, "response", None) is not None)
    return next(answered, None)
