"""A `command:` model for plumbing tests: gives the replies in FOLDER/replies.json, then counts upwards."""

import fcntl
import json
import sys
from pathlib import Path

folder = Path(sys.argv[1])
prompt = sys.stdin.read()
with (folder / "calls").open("a+") as calls:
    fcntl.flock(calls, fcntl.LOCK_EX)
    calls.seek(0)
    number = len(calls.readlines())
    calls.write(json.dumps(prompt) + "\n")
replies = json.loads((folder / "replies.json").read_text())
print(replies[number] if number < len(replies) else f"```python\ndef value():\n    return {number + 2}\n```")
