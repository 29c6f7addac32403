"""A hash of everything but its arguments that a cached result depends on."""

import hashlib
import sys
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]
NUMERICAL_LIBRARIES = ("numba", "numpy", "pandas", "scikit_learn", "scipy", "torch")


def compute_code_hash() -> str:
    """Hash the package's source files, Python's version and the numerical libraries' versions."""
    digest = hashlib.sha256(sys.version.encode())
    for path in sorted(PACKAGE_DIRECTORY.rglob("*.py")):
        digest.update(path.read_bytes())
    # These directory names hold the versions, and are far quicker to list than the metadata.
    installed = {path.name for entry in sys.path for path in Path(entry).glob("*.dist-info")}
    for name in sorted(installed):
        if name.startswith(NUMERICAL_LIBRARIES):
            digest.update(name.encode())
    return digest.hexdigest()[:16]


CODE_HASH_AT_IMPORT = compute_code_hash()
