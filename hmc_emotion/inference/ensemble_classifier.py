"""Several models as one, which answers with the mean of their probabilities."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from hmc_emotion.arrays import Array
from hmc_emotion.inference.classifier import Classifier, Source
from hmc_emotion.inference.load import load
from hmc_emotion.model_folder import MEMBER, MEMBER_FILES, matching, write_config


class EnsembleClassifier(Classifier):
    speed_advice = "`hmc-emotion distill`, then `export`, makes one small and fast model of it."

    def __init__(
        self, config: Mapping[str, Any], members: Sequence[Classifier], source: Source | None = None
    ) -> None:
        super().__init__(config, source)
        self.members = members
        self.can_use_gpu = any(member.can_use_gpu for member in members)

    @classmethod
    def load(cls, source: Source, config: Mapping[str, Any]) -> Self:
        folders = (source.folder / f"{MEMBER}{number}" for number in range(config["members"]))
        members = [load(each, device=source.device, **source.files) for each in folders]
        return cls(config, members, source)

    def save(self, folder: Path) -> None:
        for number, member in enumerate(self.members):
            assert member.folder
            (own := folder / f"{MEMBER}{number}").mkdir()
            for path in matching(member.folder, MEMBER_FILES):
                shutil.copyfile(path, own / path.name)
        write_config(folder, self.config)

    def can_read(self, post: str) -> bool:
        return all(member.can_read(post) for member in self.members)

    def members_outputs(self, texts: Sequence[str]) -> Array:
        """[members, posts, outputs]."""
        width = len(self.labels + self.emotion_labels)
        return np.stack([each.outputs(texts, every_post=True)[:, :width] for each in self.members])

    def _compute(self, texts: Sequence[str]) -> Array:
        return np.asarray(self.members_outputs(texts).mean(axis=0))
