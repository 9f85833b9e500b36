"""Fetching a publisher's file into the cache."""

import os
from pathlib import Path

import pooch

from hmc_emotion.data.corpora import CorpusFile
from hmc_emotion.errors import MissingCorpusError, first_line
from hmc_emotion.notices import notice
from hmc_emotion.storage import exclusive, replacing

_PUBLISHER = "https://raw.githubusercontent.com"


def download(file: CorpusFile, target: Path, manual_folder: str) -> None:
    """Make `target` appear, only once it is whole and verified."""
    url = f"{os.environ.get('HMC_EMOTION_MIRROR', _PUBLISHER).rstrip('/')}/{file.address}"
    with exclusive(target.with_name(f".{target.name}.lock"), target, wait=True):
        if target.exists():  # another process was fetching it
            return
        notice(f"Downloading {url}")
        try:
            with replacing(target) as scratch:
                pooch.HTTPDownloader(timeout=60)(url, scratch, None)
                _verify(file, scratch)
        except (OSError, ValueError) as error:
            raise MissingCorpusError(
                f"Could not download {url} ({first_line(error)}). Try again, or fetch it "
                f"yourself and put it in {manual_folder}."
            ) from None


def _verify(file: CorpusFile, path: Path) -> None:
    if file.sha256 and pooch.file_hash(str(path)) != file.sha256:
        raise ValueError("its checksum is not the published one")
    if file.size and path.stat().st_size != file.size:
        raise ValueError("its size is not the published one")
