"""A history of several sessions, each with a connection to either twin.

The heap is the model.  A statement must return its rows, fail as it does, and wait just when it
does.  The one exception is SQLSTATE 40001: under SERIALIZABLE, or for a change under REPEATABLE
READ after rows have moved.  The heap's transactions are never SERIALIZABLE, so that they cannot
hide a failure that the zoned ones lack.  serial.py judges those instead.

Only one statement is left waiting at a time, since two would race when their turn came.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

import psycopg

from thresholds import lowered_thresholds, set_commands

from . import statements
from .checks import DifferenceError, check_soundness
from .connection import WAITS, Client, Outcome
from .serial import Transaction, check_serializable
from .statements import Statement

DATABASE = "sessions"
SESSIONS = 4
STEPS_IN_HISTORY = 400
MOST_STEPS_BESIDE_UPKEEP = 20
STEPS_FOR_PAIR = 25  # of keys, on which SERIALIZABLE transactions try write skew
LEVELS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]

# The least share of steps that must have each outcome, so that the test cannot go blunt unnoticed.
LEAST_SHARES = {
    "succeeded": 0.3,
    "failed on both sides": 0.02,
    "waited": 0.01,
    "went on after a wait": 0.002,
    "committed as SERIALIZABLE": 0.015,
    "upkeep": 0.02,
    "upkeep that had to wait": 0.005,
    "DDL": 0.001,
}


@dataclass
class Session:
    name: str
    heap: Client
    zoned: Client
    transaction: Transaction | None = None
    has_locks: bool = False
    agenda: list[Statement | None] = field(default_factory=list)  # None is its COMMIT


class SessionsHistory:
    def __init__(self, seed: str, tally: Counter[str]) -> None:
        self.rng = random.Random(seed)
        self.tally = tally
        self.script: list[str] = []
        with psycopg.connect(autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {DATABASE} (FORCE)".encode())
            connection.execute(f"CREATE DATABASE {DATABASE}".encode())
        self.connection = psycopg.connect(dbname=DATABASE, autocommit=True)
        self.connection.execute(
            "CREATE EXTENSION zoned_fdw; CREATE SCHEMA heap; CREATE SCHEMA zoned"
        )
        self.keeper, *self.sessions = (
            Session(name, Client(DATABASE, "heap"), Client(DATABASE, "zoned"))
            for name in ["keeper", *"ABCDEFGH"[:SESSIONS]]
        )
        self.pids = [c.pid for session in self.sessions for c in (session.heap, session.zoned)]
        self.levels = self.rng.choice([LEVELS, LEVELS, *([level] for level in LEVELS)])
        self.step = 0
        self.upkeep_began = 0
        self.last_move = 0
        self.waiting: tuple[Session, Statement] | None = None
        self.serializable: list[Transaction] = []

    def close(self) -> None:
        for session in [self.keeper, *self.sessions]:
            session.heap.connection.close()
            session.zoned.connection.close()
        self.connection.close()

    def log(self, session: Session, sql: str) -> None:
        self.script.append(f"/* {self.step} */ {session.name}: {sql}")

    def execute(self, session: Session, sql: str) -> None:
        """For a statement that cannot wait or fail."""
        self.log(session, sql)
        heap = session.heap.run(self.connection, sql.replace("SERIALIZABLE", "REPEATABLE READ"))
        zoned = session.zoned.run(self.connection, sql)
        if heap.error or heap != zoned:
            raise DifferenceError(f"{sql}\nheap: {heap}\nzoned: {zoned}")

    def roll_back(self, session: Session) -> None:
        if self.waiting and self.waiting[0] is session:
            self.waiting = None
        session.heap.cancel(self.connection)
        session.zoned.cancel(self.connection)
        self.execute(session, "ROLLBACK")
        session.transaction, session.has_locks = None, False

    def commit(self, session: Session, transaction: Transaction) -> None:
        self.log(session, "COMMIT")
        outcome = session.zoned.run(self.connection, "COMMIT")
        if outcome.error and (outcome.error, transaction.level) != ("40001", "SERIALIZABLE"):
            raise DifferenceError(outcome.message)
        session.heap.run(self.connection, "ROLLBACK" if outcome.error else "COMMIT")
        session.transaction, session.has_locks = None, False
        if transaction.level == "SERIALIZABLE" and not outcome.error:
            transaction.committed = self.step
            self.serializable.append(transaction)
            self.tally["committed as SERIALIZABLE"] += 1

    def is_excused(self, transaction: Transaction, statement: Statement, zoned: Outcome) -> bool:
        may_have_moved = statement.locks and self.last_move >= transaction.began
        return zoned.error == "40001" and (
            transaction.level == "SERIALIZABLE"
            or (transaction.level == "REPEATABLE READ" and may_have_moved)
        )

    def judge(self, session: Session, statement: Statement) -> Outcome:
        """Compares what has come of a statement, and rolls back if it has failed."""
        transaction = session.transaction
        assert transaction
        heap, zoned = (c.settle(self.connection, self.pids) for c in (session.heap, session.zoned))
        # A statement may have several obstacles, of which either side may meet any first.
        is_stopped = heap.error and zoned.error and not statement.may_wait
        if heap != zoned and not is_stopped and not self.is_excused(transaction, statement, zoned):
            raise DifferenceError(f"{session.name}: {statement.sql}\nheap: {heap}\nzoned: {zoned}")

        is_first = self.waiting is None or self.waiting[0] is session
        if zoned.error == WAITS and statement.may_wait and is_first:
            self.waiting = (session, statement)
        elif zoned.error:
            self.tally["failed on both sides"] += heap == zoned
            self.roll_back(session)
        else:
            self.tally["succeeded"] += 1
            transaction.reads |= set(statement.reads)
            for row in zoned.rows if statement.writes else []:
                transaction.writes[-1] |= {int(key) for key in row[:-1] if key}
        return zoned

    def catch_up(self) -> None:
        """Lets those go on who have been waiting for what has just ended."""
        if self.waiting and self.judge(*self.waiting).error is None:
            self.tally["went on after a wait"] += 1
            self.waiting = None
        if self.keeper.zoned.outcome.error == WAITS:
            self.last_move = self.step
            is_in_use = any(session.has_locks for session in self.sessions)
            outcome = self.keeper.zoned.settle(self.connection, self.pids, is_in_use)
            if outcome.error not in (None, WAITS):
                raise DifferenceError(f"upkeep has failed: {outcome.message}")

    def begin(self, session: Session) -> None:
        level = self.rng.choice(self.levels)
        session.transaction, session.agenda = Transaction(level, self.step), []
        self.execute(session, f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
        if level == "SERIALIZABLE" and self.rng.random() < 0.7:
            pair = random.Random(self.step // STEPS_FOR_PAIR).sample(range(statements.KEYS), 2)
            session.agenda = [*statements.half_of_write_skew(self.rng, pair), None]

    def send(self, session: Session, statement: Statement) -> None:
        self.log(session, statement.sql)
        session.has_locks = True
        session.heap.send(statement.sql)
        session.zoned.send(statement.sql)
        self.tally["waited"] += self.judge(session, statement).error == WAITS

    def act(self, session: Session) -> None:
        transaction = session.transaction
        is_awaited = self.waiting or self.keeper.zoned.outcome.error == WAITS
        is_planned = bool(session.agenda)
        chance = self.rng.random()
        if transaction is None:
            self.begin(session)
        elif session.agenda and (statement := session.agenda.pop(0)):
            self.send(session, statement)
        elif is_planned or chance < (0.45 if is_awaited and session.has_locks else 0.15):
            self.commit(session, transaction)
        elif chance > 0.97:
            self.roll_back(session)
        elif chance > 0.93 and len(transaction.writes) > 1:
            self.execute(session, "ROLLBACK TO s")
            transaction.writes[-1] = set()
        elif chance > 0.89:
            self.execute(session, "SAVEPOINT s")
            transaction.writes.append(set())
        else:
            self.send(session, statements.next_statement(self.rng))

    def quieten(self, spares_snapshots: bool) -> None:
        for session in self.sessions:
            if session.has_locks or not spares_snapshots:
                self.roll_back(session)
                self.catch_up()

    def keep_up(self, sql: str) -> None:
        self.log(self.keeper, f"z: {sql}")
        self.keeper.zoned.send(sql)
        self.upkeep_began = self.step
        self.catch_up()
        self.tally["upkeep"] += 1
        self.tally["upkeep that had to wait"] += self.keeper.zoned.outcome.error == WAITS

    def take_step(self, leaves: list[str]) -> None:
        chance = self.rng.random() if self.keeper.zoned.outcome.error != WAITS else 1
        if chance == 1 and self.step > self.upkeep_began + MOST_STEPS_BESIDE_UPKEEP:
            self.quieten(spares_snapshots=self.step % 2 == 0)
        elif chance < 0.006:
            self.quieten(spares_snapshots=False)
            self.execute(self.keeper, statements.migration(self.rng))
            self.tally["DDL"] += 1
        elif chance < 0.02:
            self.quieten(spares_snapshots=True)
            self.keep_up(statements.exclusive_upkeep(self.rng, leaves))
        elif chance < 0.1:
            self.keep_up(statements.upkeep(self.rng, leaves))
        else:
            free = [s for s in self.sessions if not self.waiting or self.waiting[0] is not s]
            self.act(self.rng.choice(free))
            self.catch_up()

    def run(self) -> None:
        setup, leaves = statements.setup(self.rng)
        self.execute(self.keeper, setup)
        # Upkeep gives way to others after half of this.
        self.execute(self.keeper, "SET deadlock_timeout = '20ms'")
        for session in [self.keeper, *self.sessions]:
            settings = lowered_thresholds(self.rng, 0.3)
            settings["zoned_test.rows_before_bulk"] = self.rng.choice(["1", "3", "32"])
            settings["enable_seqscan"] = self.rng.choice(["on", "off", "off"])
            self.execute(session, "; ".join(set_commands(settings)))
        self.keep_up("SELECT zoned_archive('t'), zoned_archive('c')")

        for self.step in range(1, STEPS_IN_HISTORY + 1):
            self.take_step(leaves)
        self.quieten(spares_snapshots=False)
        self.execute(self.keeper, statements.read_all(self.rng).sql)
        check_serializable(self.serializable)
        check_soundness(self.connection)
