"""Runs inside an editor, and calls the functions that a test asks for through a folder."""

import json
import traceback
from pathlib import Path


def answer(mailbox, functions):
    request = Path(mailbox, "request.json")
    if not request.exists():
        return
    name, arguments = json.loads(request.read_text("utf-8"))
    request.unlink()
    try:
        reply = {"value": functions[name](*arguments)}
    except Exception:
        reply = {"error": traceback.format_exc()}
    Path(mailbox, "draft").write_text(json.dumps(reply), "utf-8")
    Path(mailbox, "draft").rename(Path(mailbox, "reply.json"))
