"""A cluster whose processes are on different hosts, each of which is a network namespace."""

import os
import subprocess
import warnings
from contextlib import ExitStack

import pytest

ADDRESSES = ["10.231.0.1", "10.231.0.2"]
LINK = "SELECT a_id, b_id, weight FROM PRL_LINK('reports.parquet', 'registry.parquet', model => 'ekr') ORDER BY a_id"


def ip(command):
    subprocess.run(["ip", *command.split()], check=True, capture_output=True, text=True)


@pytest.fixture
def hosts():
    """Gives for each host the words that run a command on it."""
    names = [f"linkage-test-{os.getpid()}-{number}" for number in range(2)]
    with ExitStack() as stack:
        try:
            for name in names:
                ip(f"netns add {name}")
                stack.callback(ip, f"netns delete {name}")
            ip(f"-n {names[0]} link add wire type veth peer name wire netns {names[1]}")
        except (OSError, subprocess.CalledProcessError) as error:
            reason = (
                f"NOT TESTED: a cluster across hosts. It takes root and iproute2: {getattr(error, 'stderr', error)}"
            )
            warnings.warn(reason, stacklevel=1)
            pytest.skip(reason)
        for name, address in zip(names, ADDRESSES, strict=True):
            for command in [f"address add {address}/24 dev wire", "link set wire up", "link set lo up"]:
                ip(f"-n {name} {command}")
        yield [["ip", "netns", "exec", name] for name in names]


def test_an_executor_reaches_a_scheduler_that_listens_on_all_addresses(program, sample, hosts):
    url = f"df://{ADDRESSES[0]}:50050"
    services = [["scheduler", "--host", "0.0.0.0"], ["executor", "--scheduler", url, "--host", ADDRESSES[1]]]
    with ExitStack() as stack:
        for host, arguments in zip(hosts, services, strict=True):
            service = subprocess.Popen([*host, program, *arguments], stderr=subprocess.PIPE, text=True)
            stack.enter_context(service)
            stack.callback(service.terminate)
            assert "Listening" in service.stderr.readline()
        query = [program, "--format", "csv", "-c", LINK]
        found = subprocess.check_output([*hosts[0], *query, "--cluster", url], cwd=sample, timeout=60)
    assert found == subprocess.check_output(query, cwd=sample)
