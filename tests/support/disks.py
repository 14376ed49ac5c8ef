"""A disk that fills up."""

import resource
from contextlib import contextmanager


@contextmanager
def full_disk(after_bytes):
    """The kernel fails every write that would make a file longer than this."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (after_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
