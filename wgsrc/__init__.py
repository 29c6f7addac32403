"""WG-SRC: a white-box node classifier whose internals give a graph a fingerprint."""

import lazy_loader

__version__ = "0.2.0"

# Names load on first use, so that `wgsrc --help` answers at once. `__init__.pyi` lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
