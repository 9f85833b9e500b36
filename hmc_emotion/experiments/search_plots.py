"""A search's history and its parameters' importance, as pictures."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import optuna
from matplotlib.ticker import MaxNLocator
from optuna.trial import FrozenTrial, TrialState

from hmc_emotion.charts import BLUE, GREY, ORANGE
from hmc_emotion.plots import figure


def draw_history(trials: Sequence[FrozenTrial], path: Path) -> None:
    with figure(path, 7, 4) as canvas:
        axes = canvas.subplots()
        for state, name, style in (
            (TrialState.COMPLETE, "finished", {"color": BLUE}),
            (TrialState.PRUNED, "pruned (last score)", {"color": GREY, "marker": "x"}),
        ):
            points = [
                (place, t.value)
                for place, t in enumerate(trials, start=1)
                if t.state == state and t.value is not None
            ]
            if points:
                axes.scatter(*zip(*points, strict=True), label=name, zorder=3, **style)  # type: ignore[arg-type]
        scores = [t.value if t.state == TrialState.COMPLETE else np.nan for t in trials]
        best = np.fmax.accumulate(np.array(scores, dtype=float))
        axes.step(range(1, len(trials) + 1), best, where="post", color=ORANGE, label="best so far")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="Trial (the first is the defaults)", ylabel="Validation macro-F1")
        canvas.legend(loc="outside upper center", ncols=3, frameon=False)


def draw_importance(trials: Sequence[FrozenTrial], names: Sequence[str], path: Path) -> None:
    usable = [t for t in trials if t.state == TrialState.COMPLETE and t.params.keys() >= set(names)]
    with figure(path, 7, 1.4 + 0.45 * len(names)) as canvas:
        axes = canvas.subplots()
        if len({trial.value for trial in usable}) < 2:
            axes.text(
                0.5, 0.5, "Importance needs finished trials whose scores differ.", ha="center"
            )
            axes.set_axis_off()
            return
        study = optuna.create_study(direction="maximize")
        study.add_trials(usable)
        with warnings.catch_warnings(action="ignore"):
            importance = optuna.importance.get_param_importances(study)
        axes.barh(list(importance)[::-1], list(importance.values())[::-1], color=BLUE)
        basis = f"{len(usable)} finished trials that give each setting a value"
        axes.set(xlabel=f"Share of importance\n(from the {basis})", xlim=(0, 1))
