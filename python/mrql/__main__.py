"""The `mrql` command. Its code is in the extension module, so that a wheel holds the engine once."""

import signal
import sys

from mrql import _mrql

# With the bytes of the extension module after it, this is mrql in one file, for a cluster's workers and for
# `mrql compile`. It runs on Linux with any `python3` from 3.9 on.
LOADER = rb"""#!/bin/sh
exec python3 -I -S -c '
import os, signal, sys, tempfile
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader

own = os.path.abspath(sys.argv[1])
with open(own, "rb") as packed, tempfile.TemporaryFile() as library:
    library.write(packed.read().split(b"\n# The library follows.\n", 1)[1])
    library.flush()
    loader = ExtensionFileLoader("_mrql", f"/proc/self/fd/{library.fileno()}")
    module = module_from_spec(spec_from_loader("_mrql", loader))
loader.exec_module(module)
signal.signal(signal.SIGINT, signal.SIG_DFL)
module.locate(own)
module.main((own, []), sys.argv[1:], b"")
' "$0" "$@"
# The library follows.
"""


def main() -> None:
    # Python's own handler only notes Ctrl-C, for an interpreter that will not run again.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _mrql.main((sys.executable, [__file__]), ["mrql", *sys.argv[1:]], LOADER)


if __name__ == "__main__":
    main()
