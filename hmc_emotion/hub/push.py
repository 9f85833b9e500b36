"""`push`: a model folder to the Hub, in one commit."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Self

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelCard, get_token
from huggingface_hub.errors import HFValidationError, HTTPError
from huggingface_hub.utils import validate_repo_id

from hmc_emotion.errors import UserError, first_line
from hmc_emotion.hub.cards import LOCAL_MODEL_LINE
from hmc_emotion.hub.contents import Contents, public_contents
from hmc_emotion.model_folder import CARD, PUBLIC_FILES, find_model
from hmc_emotion.notices import notice

# Ends each pushed card, so that the next push can tell whether it was edited on the Hub.
_SEAL = re.compile(rb"\n<!-- hmc-emotion card (\w+) -->\n")


@dataclass(frozen=True)
class Push:
    url: str
    files: dict[str, int]  # each file's size in bytes


def push(
    model: str | Path,
    repo_id: str,
    public: bool = False,
    dry_run: bool = False,
    token: str | None = None,
    revision: str | None = None,
    message: str | None = None,
    overwrite_card: bool = False,
) -> Push:
    """Upload a model's weights, configuration, tokenizer, code, card and scores, and nothing else.

    Args:
        public: Without it, a new repository is private, and a public one is refused.
        dry_run: Only list the files. Nothing is sent.
        revision: An existing branch to commit to.
        overwrite_card: Replace a card that was edited on the Hub.
    """
    _check_name(repo_id)
    folder, api = find_model(model, token=token), HfApi(token=token)
    contents = public_contents(folder)
    if dry_run:
        return Push(f"{api.endpoint}/{repo_id}", _sizes(contents))
    command = f"hmc-emotion push {model} {repo_id}{' --public' * public}"
    with _explained(repo_id, f"Nothing is lost: repeat with `{command}`."):
        repo_id, remote_files = _open_repository(api, repo_id, public, revision)
        stale = [
            name
            for name in remote_files - contents.keys()
            if any(fnmatch(name, each) for each in PUBLIC_FILES)
        ]
        remote_card = b""
        if CARD in remote_files and not overwrite_card:
            remote_card = Path(api.hf_hub_download(repo_id, CARD, revision=revision)).read_bytes()
        _settle_card(contents, remote_card, repo_id)
        additions = [CommitOperationAdd(name, content) for name, content in contents.items()]
        api.create_commit(
            repo_id,
            [*additions, *map(CommitOperationDelete, stale)],
            commit_message=message or "Upload model with hmc-emotion",
            revision=revision,
        )
    url = f"{api.endpoint}/{repo_id}"
    notice(f"Pushed to {url}")
    return Push(url, _sizes(contents))


@dataclass(frozen=True)
class Destination:
    """Where a run is to be published."""

    repo_id: str
    public: bool
    token: str | None = field(repr=False)
    revision: str | None

    @classmethod
    def of(cls, folder: Path, repo_id: str | None, *access: Any) -> Self:
        return cls(repo_id or folder.resolve().name, *access)

    def check(self) -> None:
        """Find out before training that the push will be allowed. It makes the empty repository."""
        _check_name(self.repo_id)
        api, card = HfApi(token=self.token), CommitOperationAdd(CARD, b"\n")
        with _explained(self.repo_id, "Nothing was trained."):
            repo_id, _ = _open_repository(api, self.repo_id, self.public, self.revision)
            # A read token gets this far if the repository exists. This call sends no file.
            api.preupload_lfs_files(repo_id, [card], revision=self.revision)

    def push(self, model: str | Path, message: str | None = None) -> Push:
        return push(model, **vars(self), message=message)


def _check_name(repo_id: str) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise UserError(f"Not a repository name: {first_line(error)}") from None


def _open_repository(
    api: HfApi, repo_id: str, public: bool, revision: str | None
) -> tuple[str, set[str]]:
    """Make the repository if need be. Returns its full id and its files."""
    if not (api.token or get_token()):
        raise UserError("Pushing needs a Hub token. Run `hf auth login`, or set HF_TOKEN.")
    repo_id = api.create_repo(repo_id, private=not public, exist_ok=True).repo_id
    info = api.model_info(repo_id, revision=revision)
    if info.private is False and not public:
        raise UserError(f"{repo_id} exists and is public. Give --public to push to it.")
    if info.private and public:
        notice(
            f"{repo_id} exists and stays private. Its settings page can make it, and its history, "
            "public."
        )
    return repo_id, {file.rfilename for file in info.siblings or ()}


def _settle_card(contents: Contents, remote: bytes, repo_id: str) -> None:
    """Send the card, sealed, unless that would undo an edit made on the Hub."""
    local = contents[CARD]
    assert isinstance(local, bytes)
    local = local.replace(LOCAL_MODEL_LINE.encode(), f'MODEL = "{repo_id}"'.encode())
    local, remote_text, seal = _SEAL.sub(b"", local), _SEAL.sub(b"", remote), _SEAL.search(remote)
    pushed = seal[1].decode() if seal else None
    is_edited = bool(remote) and _checksum(remote_text) not in (pushed, _checksum(local))
    if (
        not is_edited
        or not ModelCard(remote.decode(errors="replace"), ignore_metadata_errors=True).text.strip()
    ):
        contents[CARD] = local + f"\n<!-- hmc-emotion card {_checksum(local)} -->\n".encode()
    elif pushed == _checksum(local):
        notice("The card was edited on the Hub, and stays as it is there.")
        del contents[CARD]
    else:
        raise UserError(
            f"The card of {repo_id} was edited on the Hub, and this model has another one. "
            "Copy the "
            f"edits into the model's {CARD}, then use `hmc-emotion push` with --overwrite_card."
        )


def _checksum(card: bytes) -> str:
    return hashlib.sha256(card.strip()).hexdigest()[:16]


def _sizes(contents: Contents) -> dict[str, int]:
    return {
        name: len(each) if isinstance(each, bytes) else each.stat().st_size
        for name, each in sorted(contents.items())
    }


@contextmanager
def _explained(repo_id: str, consequence: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (HTTPError, OSError, RuntimeError, ValueError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) and error.__cause__ else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        reasons = {
            401: "the token was not accepted (401). Run `hf auth login`",
            403: "the token may not write there (403). Use a write token, and a namespace of yours",
        }
        reason = reasons.get(status or 0) or f"the Hub did not take it ({first_line(cause)})"
        raise UserError(f"Could not push to {repo_id}: {reason}. {consequence}") from None
