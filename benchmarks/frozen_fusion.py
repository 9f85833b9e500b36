"""Three epochs of MiniLM fusion with the emotion encoder frozen, beside both encoders training.

The time is the run's own: building the model, the frozen vectors, training and calibration.
"""

import argparse
import json
import tempfile
from pathlib import Path

from harness import COMMAND, measure, record, sample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("emotion_model")
    parser.add_argument("--posts", type=int, default=1_000)
    args, rows = parser.parse_args(), []
    for corpus in ("rhmd2022", "ill2021"):
        seconds = {}
        with tempfile.TemporaryDirectory() as scratch:
            sample(corpus, args.posts).to_csv(table := Path(scratch, "posts.csv"))
            for frozen in (False, True):
                folder = Path(scratch, str(frozen))
                measure(
                    *(*COMMAND, "train", "fusion", "--data", table, "--output_dir", folder),
                    *("--emotion_model", args.emotion_model, "--freeze_emotion_encoder", frozen),
                    *("--num_train_epochs", 3, "--per_device_train_batch_size", 32),
                )
                seconds[frozen] = json.loads((folder / "metrics.json").read_text())["run"][
                    "seconds"
                ]
        rows.append(
            {
                "corpus": corpus,
                "seconds_both": seconds[False],
                "seconds_frozen": seconds[True],
                "times": round(seconds[False] / seconds[True], 2),
            }
        )
    record("frozen_fusion", rows)


if __name__ == "__main__":
    main()
