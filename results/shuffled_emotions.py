"""Write GoEmotions with each post given another's emotions, as a control for `multitask`."""

from pathlib import Path

import numpy as np
import pandas as pd

from hmc_emotion.data.intake import load_posts

posts = load_posts("goemotions", task="emotion")
emotions = np.random.default_rng(0).permutation(posts.targets).astype(int)
table = pd.DataFrame(emotions, columns=posts.label_names)
Path("runs").mkdir(exist_ok=True)
table.assign(text=posts.texts, split=posts.frame["split"].to_numpy()).to_csv(
    "runs/shuffled_emotions.csv", index=False
)
