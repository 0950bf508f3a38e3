"""The potentials. To add one, put a decorated function in any module of this package."""

import importlib
import pkgutil

from crowdops.mask.potentials.registry import POTENTIALS, Potential, choose_potentials

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["POTENTIALS", "Potential", "choose_potentials"]
