"""Settings of the interpreter and of the C library that suit large reviews."""

import ctypes
import gc
import platform
import sys

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def tune() -> None:
    """Applies the settings. Call it once every module has been imported."""
    gc.freeze()  # what is loaded by now stays, so the collector need not look at it again
    gc.set_threshold(50_000)  # a large review makes many objects and few cycles, so collecting often is waste
    # While a thread judges a large review, the event loop waits this long after each system call. The default is 5 ms.
    sys.setswitchinterval(0.0002)
    if platform.libc_ver()[0] == "glibc":
        # After the first large body, glibc would raise these by itself, and keep what each thread has freed.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 8 * 2**20)
