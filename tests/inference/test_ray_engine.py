import os
import subprocess
import time
from contextlib import suppress

import pandas as pd
import psutil
from support.commands import COMMAND
from support.encoders import health_posts

import hmc_emotion


def test_ray_on_loopback_gives_the_same_shards_though_a_worker_is_killed(trained, quick, tmp_path):
    (tmp_path / "in").mkdir()
    health_posts(9_000, seed=1).assign(number=7).to_parquet(tmp_path / "in/1.parquet")
    (tmp_path / "in/2.csv").write_text("A title\ntext,note\n")
    health_posts(6_000).assign(number="x").to_json(
        tmp_path / "in/3.jsonl", orient="records", lines=True
    )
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
    environment["RAY_worker_niceness"] = "0"  # or the other tests would starve its workers
    with (tmp_path / "log").open("w") as log:
        driver = subprocess.Popen(words, env=environment, stderr=log)
    while not any(tmp_path.glob(".out.*.pieces/0*")):
        assert driver.poll() is None, (tmp_path / "log").read_text()
        time.sleep(0.01)
    sockets, labellers = [], []
    for process in psutil.Process(driver.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # Ray retires idle workers at any time
            sockets += process.net_connections()
            labellers += [process] * ("Labeller" in " ".join(process.cmdline()))
    labellers[0].kill()
    assert driver.wait(timeout=300) == 0, (tmp_path / "log").read_text()

    assert "2.csv: skipped 1 row above the header" in (tmp_path / "log").read_text()
    assert "core_worker" not in (tmp_path / "log").read_text()
    assert not list(tmp_path.glob(".*"))
    addresses = {each.laddr.ip for each in sockets} | {
        each.raddr.ip for each in sockets if each.raddr
    }
    assert {address.removeprefix("::ffff:") for address in addresses} - {"::1"} == {"127.0.0.1"}
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["part-00000.parquet"]
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out"), pd.read_parquet(tmp_path / "local.parquet"), atol=1e-5
    )
