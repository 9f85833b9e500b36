"""Fetching a publisher's file into the cache."""

import os
from pathlib import Path

import pooch

from hmc_emotion.data.corpora.catalogue import CorpusFile
from hmc_emotion.errors import MissingCorpusError, first_line
from hmc_emotion.notices import notice

_PUBLISHER = "https://raw.githubusercontent.com"


def download(file: CorpusFile, target: Path, manual_folder: str) -> None:
    """Make `target` appear, only once it is whole and verified."""
    url = f"{os.environ.get('HMC_EMOTION_MIRROR', _PUBLISHER).rstrip('/')}/{file.address}"

    def fetch(url: str, scratch: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=60)(url, scratch, None)
        if file.size and Path(scratch).stat().st_size != file.size:
            raise ValueError("its size is not the published one")

    notice(f"Downloading {url}")
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, file.sha256, target.name, target.parent, downloader=fetch)
    except (OSError, ValueError) as error:
        raise MissingCorpusError(
            f"Could not download {url} ({first_line(error)}). Try again, or fetch it "
            f"yourself and put it in {manual_folder}."
        ) from None
