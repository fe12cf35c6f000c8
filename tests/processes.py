"""Running Python afresh, as a user would."""

import multiprocessing
import os
import runpy
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Python treats this entry as a package that is not installed.
WITHOUT_PACKAGE = "import sys; sys.modules['lasa_hf'] = None\n"
# Most of a start's time. Nothing of Hugging Face's is among them, since that reads the environment on import.
PRELOADED = ["torch._dynamo", "torch.distributed.fsdp", "torch.distributed.tensor", "pandas", "sklearn.metrics"]
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}


def run(*command, cwd, env=(), check=True):
    environment = {**os.environ, **ENVIRONMENT, **dict(env)}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert not check or result.returncode == 0, result.stdout[-2000:] + result.stderr[-6000:]
    return result


def python(*arguments, cwd, env=(), check=True):
    # A module cache of its own, so that no earlier checkpoint's code can stand in for a missing file.
    env = {"HF_MODULES_CACHE": str(Path(cwd, "modules")), **dict(env)}
    return run(sys.executable, *arguments, cwd=cwd, env=env, check=check)


def forked_python(*arguments, cwd, env=()):
    """`python` for `-c CODE`, `-m MODULE` or a script, in a new process that starts with `PRELOADED` imported."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    environment = {**os.environ, **ENVIRONMENT, "HF_MODULES_CACHE": str(Path(cwd, "modules")), **dict(env)}
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = context.Process(target=_as_main, args=(list(map(str, arguments)), cwd, environment, outputs))
        process.start()
        process.join()
        result = subprocess.CompletedProcess(arguments, process.exitcode, *(file.read_text() for file in outputs))
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-6000:]
    return result


def _as_main(arguments, cwd, environment, outputs):
    for descriptor, file in enumerate(outputs, start=1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), descriptor)
    assert not {"huggingface_hub", "transformers", "lasa_hf"} & sys.modules.keys()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    # The parent's path comes along, and may hold its own module cache.
    inherited = [folder for folder in sys.path if not Path(folder, "transformers_modules").exists()]
    sys.path[:] = [*filter(None, environment.get("PYTHONPATH", "").split(os.pathsep)), *inherited]
    sys.modules["torch"].set_num_threads(1)
    sys.argv = [arguments[0], *arguments[2:]] if arguments[0] in ("-c", "-m") else arguments
    if arguments[0] == "-c":
        exec(arguments[1], {"__name__": "__main__"})
    elif arguments[0] == "-m":
        runpy.run_module(arguments[1], run_name="__main__")
    else:
        runpy.run_path(arguments[0], run_name="__main__")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def launch_two(*arguments, cwd):
    # Its `--cpu` would start one process.
    launcher = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    address = ["--main_process_ip=127.0.0.1", f"--main_process_port={free_port()}"]
    return python(*launcher, *address, *arguments, cwd=cwd, env={"ACCELERATE_USE_CPU": "1"})
