"""Running the command in a process of its own."""

import runpy
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "hmc_emotion"]


def flags(settings):
    return [str(word) for name, value in settings.items() for word in (f"--{name}", value)]


def succeed(words, **options):
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, timeout=400, **options
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def in_two_processes(script, *words, **options):
    """With gloo. `--multi_gpu` is accelerate's name for its multi-process launcher, on CPUs too."""
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        2,
    ]
    port = ["--main_process_ip", "127.0.0.1", "--main_process_port", free_port()]
    return succeed([*launch, *port, ROOT / script, *words], **options)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def kill_when(words, condition, **options):
    process = subprocess.Popen(list(map(str, words)), stderr=subprocess.PIPE, text=True, **options)
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None, f"it ended before the kill: {process.stderr.read()[-2000:]}"
        assert time.monotonic() < deadline
        time.sleep(0.005)
    process.kill()
    process.communicate()


def run_script(script, *words):
    """In this process, which has torch imported already. Returns the exit code."""
    with mock.patch.object(sys, "argv", [script, *map(str, words)]):
        try:
            runpy.run_path(str(ROOT / script), run_name="__main__")
        except SystemExit as stop:
            return stop.code
    return 0
