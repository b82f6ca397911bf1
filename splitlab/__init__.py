"""Simulate a Soroban contract's storage: size, rent, expiry and limits."""

import lazy_loader

# The exports are listed in __init__.pyi, where type checkers and editors read them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
