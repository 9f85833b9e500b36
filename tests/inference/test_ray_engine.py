import os
import subprocess
import time

import pandas as pd
import psutil
from support.commands import COMMAND
from support.encoders import health_posts

import hmc_emotion


def test_ray_on_loopback_gives_the_same_shards_though_a_worker_is_killed(trained, quick, tmp_path):
    (tmp_path / "in").mkdir()
    for part in range(3):
        health_posts(4_000, seed=part).to_parquet(tmp_path / f"in/{part}.parquet")
    # An export, so that no worker has to import torch.
    source, data = trained("multitask").output_dir, quick()["data"]
    model = hmc_emotion.export(source, data, tmp_path / "model", "fp32").output_dir
    hmc_emotion.predict(model, tmp_path / "in", tmp_path / "local.parquet")

    words = [
        *COMMAND,
        "predict",
        model,
        tmp_path / "in",
        "--output",
        tmp_path / "out",
        "--engine",
        "ray",
    ]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    with (tmp_path / "log").open("w") as log:
        driver = subprocess.Popen(words, env=environment, stderr=log)
    while not any(path.stat().st_size for path in tmp_path.glob(".out.*.progress")):
        assert driver.poll() is None, (tmp_path / "log").read_text()
        time.sleep(0.01)
    family = psutil.Process(driver.pid).children(recursive=True)
    sockets = [each for process in family for each in process.net_connections()]
    next(process for process in family if "Labeller" in " ".join(process.cmdline())).kill()
    assert driver.wait(timeout=300) == 0, (tmp_path / "log").read_text()

    addresses = {each.laddr.ip for each in sockets} | {
        each.raddr.ip for each in sockets if each.raddr
    }
    assert {address.removeprefix("::ffff:") for address in addresses} - {"::1"} == {"127.0.0.1"}
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["part-00000.parquet"]
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out"), pd.read_parquet(tmp_path / "local.parquet"), atol=1e-5
    )
