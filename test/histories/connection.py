"""Sends a statement, and finds out whether it waits."""

import select
import time
from dataclasses import dataclass, field

import psycopg
from psycopg.pq import DiagnosticField, ExecStatus

from .checks import Connection, DifferenceError

WAITS = "waits"
IS_WAITING = """
    SELECT FROM pg_stat_get_activity(%s)
    WHERE pg_blocking_pids(pid) && %s::int[] OR %s AND wait_event_type = 'Extension'"""
ACTIVITY = """
    SELECT pid, wait_event, pg_blocking_pids(pid), query FROM pg_stat_activity
    WHERE state = 'active'"""

# In seconds, for a statement that neither ends nor waits for a session.
TIMEOUT = 60


@dataclass(frozen=True)
class Outcome:
    error: str | None = None  # an SQLSTATE, or WAITS
    rows: tuple[tuple[bytes | None, ...], ...] = ()  # sorted
    message: str = field(default="", compare=False)


class Client:
    def __init__(self, database: str, side: str) -> None:
        options = f"-c search_path={side},public -c client_min_messages=error"
        self.connection = psycopg.connect(dbname=database, autocommit=True, options=options)
        self.pid = self.connection.pgconn.backend_pid
        self.outcome = Outcome()

    def send(self, sql: str) -> None:
        self.connection.pgconn.send_query(sql.encode())
        self.outcome = Outcome(WAITS)

    def settle(self, watcher: Connection, rivals: list[int], may_sleep: bool = False) -> Outcome:
        """Returns when the statement has ended, waits for a rival, or has stepped aside."""
        pgconn = self.connection.pgconn
        deadline = time.monotonic() + TIMEOUT
        while self.outcome.error == WAITS:
            if select.select([pgconn.socket], [], [], 0.003)[0]:
                pgconn.consume_input()
                if not pgconn.is_busy():
                    self.outcome = self.read_outcome()
            elif rivals and watcher.execute(IS_WAITING, [self.pid, rivals, may_sleep]).rowcount:
                break
            elif time.monotonic() > deadline:
                raise DifferenceError(f"a statement hangs: {watcher.execute(ACTIVITY).fetchall()}")
        return self.outcome

    def read_outcome(self) -> Outcome:
        """Of the last statement that was sent.  An earlier one must not wait."""
        outcome = Outcome()
        while result := self.connection.pgconn.get_result():
            if result.status == ExecStatus.FATAL_ERROR:
                state = (result.error_field(DiagnosticField.SQLSTATE) or b"XX000").decode()
                outcome = Outcome(state, (), result.error_message.decode())
            else:
                fields = range(result.nfields)
                rows = [
                    tuple(result.get_value(r, f) for f in fields) for r in range(result.ntuples)
                ]
                outcome = Outcome(None, tuple(sorted(rows, key=str)))
        if (outcome.error or "").startswith(("XX", "42")):
            raise DifferenceError(outcome.message)
        return outcome

    def run(self, watcher: Connection, sql: str) -> Outcome:
        self.send(sql)
        return self.settle(watcher, [])

    def cancel(self, watcher: Connection) -> None:
        if self.outcome.error == WAITS:
            watcher.execute("SELECT pg_cancel_backend(%s)", [self.pid])
            self.settle(watcher, [])
