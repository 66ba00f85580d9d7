"""Runs inside an editor, and calls the functions that a test asks for through a folder."""

import gc
import json
import os
import signal
import sys
import time
import traceback
from functools import partial
from pathlib import Path

_awake_at = {}


def answer(mailbox, functions):
    if nap_left(mailbox):
        return
    request = Path(mailbox, "request.json")
    if not request.exists():
        return
    name, arguments = json.loads(request.read_text("utf-8"))
    request.unlink()
    try:
        reply = {"value": {"kill": kill, "nap": partial(nap, mailbox), **functions}[name](*arguments)}
    except Exception:
        reply = {"error": traceback.format_exc()}
    Path(mailbox, "draft").write_text(json.dumps(reply), "utf-8")
    Path(mailbox, "draft").rename(Path(mailbox, "reply.json"))


def nap(mailbox, seconds):
    _awake_at[mailbox] = time.monotonic() + seconds


def nap_left(mailbox):
    return max(0, _awake_at.get(mailbox, 0) - time.monotonic())


def kill(pid):
    """From here, because in the chroot the editor's processes have ids of their own."""
    os.kill(pid, signal.SIGKILL)


class Activity:
    """Watches the plug-in's studio, once there is one, to tell how long it has had nothing to do."""

    def __init__(self):
        self.studio, self.busy_at = None, time.monotonic()

    def watch(self):
        if not self.studio and (module := sys.modules.get("underpaint_client.live.studio")):
            self.studio = next((each for each in gc.get_objects() if type(each) is module.Studio), None)
        sessions = self.studio.sessions.values() if self.studio else []
        if any(each.has_work and not each.trouble for each in sessions):
            self.busy_at = time.monotonic()

    def idle_seconds(self):
        return time.monotonic() - self.busy_at
