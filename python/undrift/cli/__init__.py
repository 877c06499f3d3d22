"""The `undrift` command. Its modules load the numerical libraries only once there is work."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from ..collector import collect_less_often
from ..errors import InputError
from .commands import BAD_INPUT, app
from .display import complain

_INTERRUPTED = 130
_PIPE_CLOSED = 141
_CANNOT_PRINT = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    # Nothing here needs BLAS's threads, which take time to start and compete with OpenMP's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments is None:
        collect_less_often()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = int(app(arguments, exit_on_error=False, print_error=False) or 0)
        if sys.stdout:
            sys.stdout.flush()
        return code
    except (InputError, CycloptsError) as error:
        complain(str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        complain("interrupted; the same command will finish the job")
        return _INTERRUPTED
    except OSError as error:  # Those on files have become InputErrors by now.
        if error.errno not in _CANNOT_PRINT:
            raise
        # Python would try again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # as under `| head`
            return _PIPE_CLOSED
        complain(f"cannot write to standard output: {error.strerror}")
        return BAD_INPUT
