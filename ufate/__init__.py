"""How much accuracy must fairness cost on a task, and how far is a model from that limit?"""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, so that torch is only if needed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
