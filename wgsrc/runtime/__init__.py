"""Threads, worker processes, the result cache, and helpers for files and error messages."""

# Nearly every module imports this package, so the code is hashed when it is first loaded.
from wgsrc.runtime import code_hash as code_hash
