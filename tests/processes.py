"""Running Python afresh, as a user would."""

import os
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Python treats this entry as a package that is not installed.
WITHOUT_PACKAGE = "import sys; sys.modules['lasa_hf'] = None\n"


def run(*command, cwd, env=(), check=True):
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", **dict(env)}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert not check or result.returncode == 0, result.stdout[-2000:] + result.stderr[-6000:]
    return result


def python(*arguments, cwd, env=(), check=True):
    # A module cache of its own, so that no earlier checkpoint's code can stand in for a missing file.
    env = {"HF_MODULES_CACHE": str(Path(cwd, "modules")), **dict(env)}
    return run(sys.executable, *arguments, cwd=cwd, env=env, check=check)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def launch_two(*arguments, cwd):
    # Its `--cpu` would start one process.
    launcher = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    address = ["--main_process_ip=127.0.0.1", f"--main_process_port={free_port()}"]
    return python(*launcher, *address, *arguments, cwd=cwd, env={"ACCELERATE_USE_CPU": "1"})
