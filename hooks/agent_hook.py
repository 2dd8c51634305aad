"""What a coding agent's hooks run: `python -I -S agent_hook.py AGENT EVENT ROLE`.

Python compiles a script each time, but keeps the bytecode of a module, so the work is in the modules beside this.
They run twice for each tool call, and so import next to nothing.
"""

import posix
import sys

if __name__ == "__main__":
    sys.path.insert(0, __file__.rpartition("/")[0])
    import agent_spool

    agent_spool.main(*sys.argv[1:])
    # An orderly shutdown would take as long as the hook's own work.
    posix._exit(0)
