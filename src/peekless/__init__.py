"""Choose the best of many models without wearing out or exposing the data that judges them.

The names that it exports and the module `peekless.textbook` are public. Every module, name and attribute that
starts with an underscore is private.
"""

import lazy_loader as _lazy_loader

__version__ = "0.3.0"

# The names come from `__init__.pyi`. Each is imported on first use.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
# This class cannot be defined without scikit-learn, and `from peekless import *` must work with no extras.
__all__.remove("GuardedSearch")
