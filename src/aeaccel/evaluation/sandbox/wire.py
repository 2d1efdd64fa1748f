"""The messages between an owner, its server and a candidate's process."""

import struct

HEADER = struct.Struct("<Q8s")
"""Before each request and reply: the size of the plain data that follows, and a ticket.

The reply repeats the request's random ticket, so it cannot be sent before the request was read. A request
is (method of Runner, *arguments). A reply is (None, value), or (outcome, message) for a failure.
"""

SPAWN = struct.Struct("<16sQQQ")
"""Owner to server: the scratch folder's name, then memory_mb, processes and file_mb.

Three descriptors go with it: the channel for calls, the pipe for output, and the leash. On the leash
the server sends the process id, and later how it ended. When the owner lets go, the tree is killed.
"""

PID = struct.Struct("<i")
CHANNEL = 3
"""The candidate's end of the channel: the only descriptor that it has beyond the standard three."""
