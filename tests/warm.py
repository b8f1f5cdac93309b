"""Snakemake and its jobs, forked from a process that has already imported the libraries.

Importing them takes three quarters of a small run's time. rffcurves itself is never imported in
advance, so each process still finds and loads it as a user's does. `rffcurves reproduce` starts
its Snakemake afresh, and a test holds that run's tables against those of the fixture `built`.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import traceback
from tempfile import NamedTemporaryFile

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *("pytest", "snakemake.cli", "snakemake.report", "jinja2", "pandas", "requests", "tqdm"),
        *("scipy.linalg", "scipy.special", "scipy.optimize", "scipy.stats"),
        *(
            "matplotlib.figure",
            "matplotlib.backends.backend_pdf",
            "matplotlib.backends.backend_agg",
        ),
    ]
)


def run_module(words, *, cwd, env, timeout, preexec_fn=None):
    """Do as `python -m` would with these words. Return the exit status and all that it printed."""
    with NamedTemporaryFile() as output:
        arguments = list(map(str, words)), cwd, env, output.name, preexec_fn
        process = FORKS.Process(target=_main, args=arguments)
        process.start()
        process.join(timeout)
        process.kill()
        process.join()
        return process.exitcode, output.read().decode()


def _main(words, cwd, env, output, preexec_fn):
    from snakemake.script import PythonScript

    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(file, 1)
    os.dup2(file, 2)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    if preexec_fn:
        preexec_fn()
    sys.dont_write_bytecode = False
    PythonScript._execute_cmd = _fork_job
    sys.argv = words
    sys.path[:0] = [str(cwd), *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    runpy.run_module(words[0], run_name="__main__", alter_sys=True)


def _fork_job(script, command, *, fname, **_):
    if pid := os.fork():
        if status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
            raise subprocess.CalledProcessError(status, command)
        return
    status = 1
    try:
        for name in [name for name in sys.modules if name.startswith("rffcurves")]:
            del sys.modules[name]
        runpy.run_path(fname, run_name="__main__")
        status = 0
    except SystemExit as end:
        os.write(2, f"{end.code}\n".encode())
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(status)
