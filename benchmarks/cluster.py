"""`predict --engine ray` on two nodes of one core each, and the driver's share of the work.

Takes an export. With a file as the output the driver reads and writes; with a folder, the workers.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import pandas as pd
from harness import distinct_tweets, record

import hmc_emotion

FILES = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--posts", type=int, default=40_000)
    args, rows = parser.parse_args(), []
    os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    import ray
    from ray.cluster_utils import Cluster

    cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    cluster.add_node(num_cpus=1)
    ray.init(cluster.address, log_to_driver=False)
    classifier = hmc_emotion.load(args.model)
    with tempfile.TemporaryDirectory() as name:
        folder, posts = Path(name), distinct_tweets(args.posts)
        (folder / "in").mkdir()
        for part in range(FILES):
            posts[part::FILES].to_csv(folder / f"in/{part}.csv.gz")
        for reader, output in (("driver", "one.parquet"), ("workers", "shards")):
            started, busy = time.perf_counter(), time.process_time()
            hmc_emotion.predict(classifier, folder / "in", folder / output, engine="ray")
            seconds, busy = time.perf_counter() - started, time.process_time() - busy
            row = {"reads_and_writes": reader, "posts": args.posts, "seconds": round(seconds, 1)}
            rows.append(row | {"driver_seconds": round(busy, 1), "nodes": len(ray.nodes())})
        one, shards = (pd.read_parquet(folder / each) for each in ("one.parquet", "shards"))
        pd.testing.assert_frame_equal(one, shards, atol=1e-5)
    ray.shutdown()
    cluster.shutdown()
    record("cluster", rows, ("reads_and_writes", "posts"))


if __name__ == "__main__":
    main()
