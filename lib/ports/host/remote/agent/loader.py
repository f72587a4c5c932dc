"""The first code to run on the other machine. It reads the agent's modules from its input, and installs nothing.

The agent is Python because a shell cannot open sockets and nodes rarely have Node.js. It must run on Python 3.6.
"""

import json
import sys
import types

given = json.loads(sys.stdin.buffer.readline().decode())
for name, source in given["modules"]:
    sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name + ".py", "exec"), vars(sys.modules[name]))
sys.modules["server"].serve(**given["settings"])
