"""Find the brain circuit that goes with a diagnosis or a score."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so `--help` is immediate.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
