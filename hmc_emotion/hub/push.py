"""`push`: a model folder to the Hub, in one commit."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelCard, get_token
from huggingface_hub.errors import HFValidationError, HTTPError
from huggingface_hub.utils import validate_repo_id

from hmc_emotion.errors import UserError, first_line
from hmc_emotion.hub.cards import LOCAL_MODEL_LINE
from hmc_emotion.hub.contents import Contents, public_contents
from hmc_emotion.hub_errors import hub_cause, hub_remedy, hub_status
from hmc_emotion.integrity import check_whole
from hmc_emotion.model_folder import CARD, CONFIG, WEIGHTS, find_model, saved_files
from hmc_emotion.notices import notice

# Ends each pushed card, so that the next push can tell whether it was edited on the Hub.
_SEAL = re.compile(rb"\n<!-- hmc-emotion card (\w+) -->\n")


@dataclass(frozen=True)
class Push:
    url: str
    files: dict[str, int]  # each file's size in bytes
    deleted: list[str]  # what an earlier push wrote, and this model lacks


def push(
    model: str | Path,
    repo_id: str,
    public: bool = False,
    dry_run: bool = False,
    token: str | None = None,
    revision: str | None = None,
    message: str | None = None,
    overwrite_card: bool = False,
    overwrite: bool = False,
) -> Push:
    """Upload a model's weights, configuration, tokenizer, code, card and scores, and nothing else.

    Args:
        public: Without it, a new repository is private, and a public one is refused.
        dry_run: Only list the files that would be sent and deleted.
        revision: An existing branch to commit to.
        overwrite_card: Replace a card that was edited on the Hub.
        overwrite: Replace a model that another tool put in the repository.
    """
    _check_name(repo_id)
    folder, api = find_model(model, token=token), HfApi(token=token)
    check_whole(folder)
    contents = public_contents(folder)
    if dry_run:
        deleted = sorted(_pushed_if_any(api, repo_id, revision) - contents.keys())
        return Push(f"{api.endpoint}/{repo_id}", _sizes(contents), deleted)
    command = f"hmc-emotion push {model} {repo_id}{' --public' * public}"
    with _explained(repo_id, f"Nothing is lost: repeat with `{command}`."):
        remote = _Repository.open(api, repo_id, public, revision)
        deleted = sorted(remote.pushed - contents.keys())
        if not overwrite:
            remote.check_own(contents.keys())
        _settle_card(contents, b"" if overwrite_card else remote.read(CARD), remote.repo_id)
        additions = [CommitOperationAdd(name, content) for name, content in contents.items()]
        api.create_commit(
            remote.repo_id,
            [*additions, *map(CommitOperationDelete, deleted)],
            commit_message=message or "Upload model with hmc-emotion",
            revision=revision,
        )
    url = f"{api.endpoint}/{remote.repo_id}"
    notice(f"Pushed to {url}")
    return Push(url, _sizes(contents), deleted)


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
            remote = _Repository.open(api, self.repo_id, self.public, self.revision)
            remote.check_own([CONFIG, *WEIGHTS[:1]])
            # A read token gets this far if the repository exists. This call sends no file.
            api.preupload_lfs_files(remote.repo_id, [card], revision=self.revision)

    def push(self, model: str | Path, message: str | None = None) -> Push:
        return push(model, **vars(self), message=message)


def _check_name(repo_id: str) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise UserError(f"Not a repository name: {first_line(error)}") from None


class _Repository:
    def __init__(self, api: HfApi, repo_id: str, revision: str | None) -> None:
        self.api, self.repo_id = api, repo_id
        self.info = api.model_info(repo_id, revision=revision)
        self.files = {file.rfilename for file in self.info.siblings or ()}

    @classmethod
    def open(cls, api: HfApi, repo_id: str, public: bool, revision: str | None) -> Self:
        """Make it if need be."""
        if not (api.token or get_token()):
            raise UserError("Pushing needs a Hub token. Run `hf auth login`, or set HF_TOKEN.")
        repo_id = api.create_repo(repo_id, private=not public, exist_ok=True).repo_id
        remote = cls(api, repo_id, revision)
        if remote.info.private is False and not public:
            raise UserError(f"{repo_id} exists and is public. Give --public to push to it.")
        if remote.info.private and public:
            notice(
                f"{repo_id} exists and stays private. Its settings page can make it, and its "
                "history, public."
            )
        return remote

    def read(self, name: str) -> bytes:
        if name not in self.files:
            return b""
        return Path(
            self.api.hf_hub_download(self.repo_id, name, revision=self.info.sha)
        ).read_bytes()

    @cached_property
    def pushed(self) -> set[str]:
        """The files that an earlier push of ours wrote."""
        config = self.read(CONFIG)
        is_ours = config and (b'"hmc_emotion"' in config or _SEAL.search(self.read(CARD)))
        return self.files & saved_files(json.loads(config)) if is_ours else set()

    def check_own(self, names: Iterable[str]) -> None:
        if not self.pushed and (taken := sorted(self.files.intersection(names) - {CARD})):
            raise UserError(
                f"{self.repo_id} holds {', '.join(taken)}, which no push of ours wrote. Choose "
                "another repository, or use `hmc-emotion push` with --overwrite."
            )


def _pushed_if_any(api: HfApi, repo_id: str, revision: str | None) -> set[str]:
    try:
        repo_id = repo_id if "/" in repo_id else api.get_full_repo_name(repo_id)
        return _Repository(api, repo_id, revision).pushed
    except (HTTPError, OSError, ValueError) as error:
        if hub_status(error) != 404:
            notice(
                f"Cannot see what is in {repo_id} now, or would be deleted ({hub_cause(error)})."
            )
        return set()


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
        remedies = {
            401: "The token was not accepted. Run `hf auth login`.",
            403: "The token may not write there. Use a write token, and a namespace of yours.",
        }
        remedy = hub_remedy(error) or remedies.get(hub_status(error) or 0)
        advice = f"{remedy} {consequence}" if remedy else consequence
        raise UserError(f"Could not push to {repo_id} ({hub_cause(error)}). {advice}") from None
