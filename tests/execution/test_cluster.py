"""The book's SLURM script, run on loopback with stand-ins for the cluster's commands."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import dask
import pytest
import requests
import yaml
from distributed import Client
from leanclip import LeanclipError, run_study
from leanclip.execution.cluster import cluster, on_workers
from leanclip.execution.fitting import Labellings
from support import ROOT, tables_of

pytestmark = pytest.mark.skipif(not shutil.which("openssl") or os.name != "posix", reason="needs bash and openssl")
STAND_INS = {
    "hostname": "echo 127.0.0.1",
    "srun": 'exec "${@:1:$#-1}" 2',  # two workers
    "leanclip": 'echo "${@: -1}" > started; read -r _',  # the test is the client, until it closes the input
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The scheduler's file, and the job's configuration of Dask."""
    folder = tmp_path_factory.mktemp("job")
    for name, line in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/bash\n{line}\n")
        (folder / name).chmod(0o700)
    (script,) = re.findall(r"```bash\n(#!/bin/bash\n#SBATCH.*?)```", (ROOT / "book/commands.md").read_text(), re.S)
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment, started = os.environ | {"PATH": path}, folder / "started"
    with subprocess.Popen(["bash", "-c", script], cwd=folder, env=environment, stdin=subprocess.PIPE) as shell:
        while not (started.exists() and started.read_text()):
            assert shell.poll() is None
            time.sleep(0.1)
        scheduler = Path(started.read_text().strip())
        assert scheduler.parent.stat().st_mode & 0o077 == 0
        yield scheduler, yaml.safe_load(scheduler.with_name("dask.yaml").read_text())["distributed"]["comm"]
    assert not scheduler.parent.exists()


@pytest.fixture
def client(job):
    with dask.config.set({"distributed.comm.tls": dask.config.get("distributed.comm.tls") | job[1]["tls"]}):
        connected = Client(scheduler_file=job[0], set_as_default=False)
        connected.wait_for_workers(2, timeout=120)
        yield connected
        connected.close()


@pytest.mark.parametrize("protocol", ["tls", "tcp"])
def test_a_client_without_the_key_is_refused(job, protocol):
    address = json.loads(job[0].read_text())["address"]
    assert address.startswith("tls://127.0.0.1:")
    with pytest.raises(LeanclipError, match="needs its key"), cluster(address.replace("tls", protocol)):
        pass


def test_a_client_that_trusts_the_job_but_has_another_key_is_refused(job, tmp_path):
    own = {"cert": str(tmp_path / "cert.pem"), "key": str(tmp_path / "key.pem")}
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=leanclip"]
    subprocess.run([*make, "-keyout", own["key"], "-out", own["cert"]], check=True, capture_output=True)
    keys = {"distributed.comm.tls.ca-file": job[1]["tls"]["ca-file"], "distributed.comm.tls.client": own}
    with dask.config.set(keys), pytest.raises(LeanclipError, match="needs its key"), cluster(str(job[0])):
        pass


def test_workers_use_tls_and_no_http_port_tells_anything(client):
    nannies = client.run(lambda dask_worker: dask_worker.nanny)
    assert all(address.startswith("tls://") for address in (*nannies, *nannies.values()))
    servers = client.run(lambda dask_worker: (dask_worker.http_server.address, dask_worker.http_server.port))
    own = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_server.port)
    host = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_server.address)
    for address, port in [(host, own), *servers.values()]:
        assert address == "127.0.0.1"
        pages = requests.get(f"http://127.0.0.1:{port}/sitemap.json", timeout=10, proxies={"http": ""})
        assert pages.json() == {"paths": ["/sitemap.json"]}


def test_permutations_spread_over_the_workers(job, client, study, tmp_path):
    path = study(evaluation={"folds": 4, "repeats": 1, "permutations": 30}, decode=False)
    run_study(path, tmp_path / "local", jobs=1, report=False)
    with patch("leanclip.execution.parallel.on_workers", side_effect=placed(used := [])):
        run_study(path, tmp_path / "dask", scheduler=str(job[0]), report=False)
    assert tables_of(tmp_path / "dask") == tables_of(tmp_path / "local")
    permuting = {worker for fits, worker in used if any(isinstance(fit.labels, Labellings) for fit in fits)}
    assert len(permuting) == 2


def placed(used):
    """`on_workers`, which also notes each task and the process that ran it."""

    def noting(function, shared, items):
        found = on_workers(lambda *arguments: (function(*arguments), os.getpid()), shared, items)
        for item, (result, process) in zip(items, found, strict=True):
            used.append((item, process))
            yield result

    return noting
