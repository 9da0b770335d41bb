"""Starts `linkage serve` for the tests."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

PASSWORD = "only for this test"
LINK = "SELECT a_id, b_id, weight FROM PRL_LINK({}, {}, model => 'ekr') ORDER BY a_id"


class Server:
    def __init__(self, process, folder):
        self.process, self.folder, self.log = process, folder, ""
        while "Listening" not in (line := process.stderr.readline()):
            assert line, self.log
            self.log += line
        self.port = int(line.split(":")[1].split(".")[0])

    def connect(self, **options):
        login = {"user": "linkage", "password": PASSWORD, "dbname": "any", "autocommit": True}
        return psycopg.connect(host="127.0.0.1", port=self.port, **login | options)

    def is_idle(self):
        def ticks():
            return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]))

        before = ticks()
        time.sleep(0.5)
        return ticks() - before < 5


@contextmanager
def serving(program, folder, *flags, password=PASSWORD):
    variables = {name: value for name, value in os.environ.items() if name != "LINKAGE_PASSWORD"}
    variables |= {"LINKAGE_PASSWORD": password} if password else {}
    command = [program, "serve", "--data", folder, "--port", "0", *flags]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process, folder)
        finally:
            process.kill()


def one(client, sql, *values):
    return client.execute(sql, values or None).fetchone()[0]
