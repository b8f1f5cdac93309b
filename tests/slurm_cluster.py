"""A real one-node Slurm, in a network namespace of its own that has loopback alone."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from rffcurves.cli.reproduce import PLUGINS
from runner import ENVIRONMENT, run

PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"])
PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "ip")
MUNGE_FILES = ("socket", "key-file", "pid-file", "seed-file")
CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes={host} Default=YES
PartitionName=mine Nodes={host}
"""
# This cluster uses no cgroups, yet slurmd loads a plugin for them. On a host with cgroup v2 it
# would pick the one that needs systemd, which a container lacks, and fail to start.
CGROUP_CONFIG = "CgroupPlugin=cgroup/v1\n"
# The Slurm plugin drops SLURM_CONF before it calls srun.
SRUN = '#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {srun} "$@"\n'
# This gives one job too little memory if there is a file `starve`. Requests come at the same time,
# so each is noted in a file of its own.
SBATCH = """\
#!/bin/sh
echo "$*" > {folder}/requests/$$
if rm {folder}/starve 2> /dev/null; then
    echo "$*" > {folder}/starved
    for word do
        shift
        [ "$last" = --mem ] && word=20
        case $word in --mem=*) word=--mem=20 ;; esac
        set -- "$@" "$word"; last=$word
    done
fi
exec {sbatch} "$@"
"""


def what_is_missing():
    if absent := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"Slurm, munge and iproute2 ({absent[0]} is absent)"
    if not all(map(find_spec, PLUGINS.values())):
        return "the extras slurm and generic"
    if os.geteuid() or subprocess.run(["unshare", "--net", "true"]).returncode:
        return "root, with the right to make a network namespace"
    return None


@dataclass
class Cluster:
    folder: Path
    enter: list
    environment: dict

    def run(self, words, **settings):
        return run([*self.enter, *words], env=self.environment, **settings)


@contextmanager
def slurm_cluster():
    with ExitStack() as stack:
        # Not pytest's folder: the path of a socket must be short.
        folder = Path(stack.enter_context(TemporaryDirectory()))
        environment = _write_files(folder)

        def start(*words):
            log = stack.enter_context((folder / "daemons.log").open("a"))
            process = subprocess.Popen(words, env=environment, stdout=log, stderr=log)
            stack.callback(process.wait, 60)
            stack.callback(process.terminate)
            return process

        def wait_for(ready):
            deadline = time.monotonic() + 60
            while not ready():
                assert time.monotonic() < deadline, (folder / "daemons.log").read_text()
                time.sleep(0.2)

        namespace = Path(f"/proc/{start('unshare', '--net', 'sleep', 'infinity').pid}/ns/net")
        wait_for(lambda: namespace.readlink() != Path("/proc/self/ns/net").readlink())
        cluster = Cluster(folder, ["nsenter", f"--net={namespace}"], environment)
        cluster.run(["ip", "link", "set", "lo", "up"])
        # Slurm resolves no address on a host that has only 127.0.0.1.
        cluster.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"])
        cluster.run(["mungekey", "--create", f"--keyfile={folder}/munge.key-file"])
        files = [f"--{name}={folder}/munge.{name}" for name in MUNGE_FILES]
        start(*cluster.enter, "munged", "--foreground", "--force", *files)
        wait_for((folder / "munge.socket").exists)
        start(*cluster.enter, "slurmctld", "-D")
        start(*cluster.enter, "slurmd", "-D")
        sinfo = [*cluster.enter, "sinfo"]
        wait_for(
            lambda: b" idle " in subprocess.run(sinfo, env=environment, capture_output=True).stdout
        )
        stack.callback(cluster.run, ["scancel", "--me"])
        yield cluster


def _write_files(folder):
    """Return the environment that finds them."""
    values = {name: shutil.which(name, path=PATH) for name in ("srun", "sbatch")}
    values |= {"folder": folder, "host": socket.gethostname().split(".")[0]}
    for name in ("bin", "state", "spool"):
        (folder / name).mkdir()
    (folder / "cgroup.conf").write_text(CGROUP_CONFIG)
    for name, text in (("slurm.conf", CONFIG), ("bin/srun", SRUN), ("bin/sbatch", SBATCH)):
        (folder / name).write_text(text.format(**values))
        (folder / name).chmod(0o755)
    return ENVIRONMENT | {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{PATH}"}
