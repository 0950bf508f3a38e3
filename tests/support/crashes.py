"""Faults in calls and commits, for the tests that nothing happens twice."""

import sqlite3

from sqlalchemy import Connection, exc

FAULTS = ("throttle", "lose_request", "unavailable", "lose_reply", "cut_reply")


class Crash(BaseException):
    """The process dies here, so no handler of ours gets to run."""


class CommitFaults:
    """Breaks a ledger's `countdown`th commit from now: before it happens, just after, or by a full disk."""

    def __init__(self, monkeypatch, lab):
        self.countdown, self.how, self.struck = 0, "", 0
        commit, ledger = Connection.commit, str(lab.folder / "ledger.db")

        def faulty(connection):
            if connection.engine.url.database != ledger:
                return commit(connection)
            self.countdown -= 1
            if self.countdown:
                return commit(connection)
            self.struck += 1
            if self.how == "after":
                commit(connection)
            if self.how == "full":
                raise exc.OperationalError(
                    "COMMIT", None, sqlite3.OperationalError("database or disk is full")
                )
            raise Crash

        monkeypatch.setattr(Connection, "commit", faulty)


def survive(lab, *command):
    try:
        return lab.attempt(*command).code
    except Crash:
        return None
