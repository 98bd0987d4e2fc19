"""The classes behind the host API, under the module names that Numba gives them."""

from smalti.cuda.cudadrv import devicearray, devices, driver, error

__all__ = ["devicearray", "devices", "driver", "error"]
