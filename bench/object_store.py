"""A MinIO server on the loopback address, behind the tests' proxy, for as long as a block runs."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

LOOPBACK = "127.0.0.1"
PROXY = Path(__file__).parent.parent / "test" / "bucket" / "proxy.py"
BUCKET = "bench"
KEY_ID, SECRET = "zonedbenchkey", "zonedbenchsecret"


@dataclass
class Traffic:
    requests: int
    round_trips: int  # in series
    bytes: int


@dataclass
class ObjectStore:
    own_port: int
    port: int  # the proxy's

    def put(self, path: str, *arguments: str) -> bool:
        command = ["curl", "-sf", "--noproxy", "*", "-u", f"{KEY_ID}:{SECRET}", "-X", "PUT"]
        command += ["--aws-sigv4", "aws:amz:us-east-1:s3", *arguments]
        command += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        url = f"http://{LOOPBACK}:{self.own_port}/{BUCKET}/{path}"
        return subprocess.run([*command, url], check=False).returncode == 0

    def set_delay(self, seconds: float) -> Traffic:
        """Add so much to each request from now on.  Returns the traffic since the last call."""
        connection = HTTPConnection(LOOPBACK, self.port)
        connection.request("POST", "/_proxy", json.dumps({"delay": seconds}))
        log = json.load(connection.getresponse())
        connection.close()
        depth = max((entry["depth"] for entry in log), default=0)
        return Traffic(len(log), depth, sum(entry["bytes"] for entry in log))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(command: list[str], environment: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def object_store(minio: Path, directory: Path) -> Iterator[ObjectStore]:
    port = free_port()
    with tempfile.TemporaryDirectory(dir=directory) as home:
        environment = {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET, "HOME": home}
        environment |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        server = [str(minio), "server", "--quiet", f"--address={LOOPBACK}:{port}", f"{home}/data"]
        with (
            running(server, environment) as process,
            running([sys.executable, "-B", str(PROXY), str(port)], {}) as proxy,
        ):
            assert proxy.stdout is not None
            store = ObjectStore(port, int(proxy.stdout.readline()))
            while not store.put(""):
                if process.poll() is not None:
                    sys.exit("MinIO did not start")
                time.sleep(0.1)
            yield store
