"""The H005 study: does the input dimension decide when a graph layer helps?

It classifies whole graphs. Start from `run`. Training needs the "studies" extra.
"""

import lazy_loader

# Names load on first use, so this imports without PyTorch. `__init__.pyi` lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
