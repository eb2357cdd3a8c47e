"""With this folder on PYTHONPATH, any Python program has its Loaders forced onto the stand-in GPU."""

import sys
from importlib.machinery import PathFinder

import forced_device


class AfterImport:
    """Leaves it to the program whether, and when, lumi_pack is imported."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        spec = PathFinder.find_spec(name, path) if name == "lumi_pack" else None
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_force(module):
                execute(module)
                forced_device.force(module.Loader)

            spec.loader.exec_module = execute_and_force
        return spec


sys.meta_path.insert(0, AfterImport)
