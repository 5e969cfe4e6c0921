"""A real SIGKILL, at a chosen statement of a write."""

import os
import signal
import traceback
import warnings

from peekless._storage.connection import Connection
from tests.stateful.surfaces import Refused, Site


def kill_during(site, action, statement):
    """Run `action` on the vault in a child, which dies at that statement from its first write, or else at the end."""
    with warnings.catch_warnings(action="ignore"):  # The only other threads are those of idle servers.
        child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)
            _die_at(statement)
            action(Site(site.folder, site.custom))
        except Refused:
            pass
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os.kill(os.getpid(), signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


def _die_at(statement):
    seen = []

    def trace(sql):
        if seen or sql.lstrip().upper().startswith(
            ("INSERT", "UPDATE", "DELETE", "REPLACE", "ALTER", "DROP")
        ):
            seen.append(sql)
        if len(seen) > statement:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(connection, *arguments, connect=Connection.__init__, **options):
        connect(connection, *arguments, **options)
        connection.set_trace_callback(trace)

    Connection.__init__ = traced
