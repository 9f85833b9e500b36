"""The emotion or source model that a method starts from: trained once, then found in the cache."""

from contextlib import ExitStack
from dataclasses import replace

from hmc_emotion.encoders import Encoder
from hmc_emotion.model_folder import METRICS
from hmc_emotion.notices import notice
from hmc_emotion.storage import cache_dir, digest, exclusive
from hmc_emotion.training.hardware import on_main_process
from hmc_emotion.training.method import Job, Method
from hmc_emotion.training.records import identity
from hmc_emotion.training.run import execute
from hmc_emotion.training.settings import make_settings

# The main task's schedule and seed stay out, so that all its runs share one first stage.
_INHERITED = (
    *("use_cpu", "bf16", "fp16", "tf32", "ddp_backend", "activation_checkpointing"),
    *("save_steps", "full_determinism"),
)


def first_stage(job: Job, method: Method) -> Encoder:
    """The job's encoder after `method` has trained it on the job's auxiliary posts."""
    assert job.auxiliary and job.encoder
    main, posts = job.settings, job.auxiliary.train
    values = {name: getattr(main, name) for name in ("encoder", "preset", "max_length", "masking")}
    values |= {name: main.trainer[name] for name in _INHERITED if name in main.trainer}
    values |= {"data": posts.origin.name}
    if posts.multi_label:
        values |= {"emotions": main.emotions, "num_train_epochs": main.emotion_epochs}
    settings = make_settings("emotion" if posts.multi_label else "baseline", values)
    stage = method.prepare(Job(settings, posts, job.auxiliary, job.shelf, encoder=job.encoder))

    folder = cache_dir("first_stages") / digest(identity(stage))
    lock = exclusive(folder.with_suffix(".lock"), folder, wait=True)
    with ExitStack() as stack:
        on_main_process(lambda: stack.enter_context(lock))
        if not on_main_process((folder / METRICS).exists):
            notice(f"First stage: training on {posts.origin.name}. Later runs will reuse it.")
            execute(
                replace(stage, settings=replace(stage.settings, output_dir=str(folder))), method
            )
        else:
            notice(f"First stage: reusing the cached model of {posts.origin.name} in {folder}.")
    return job.shelf.encoder(str(folder))
