"""The standard library, as an archive in the component's memory.

Its files can be read only while the component is built. A folder for them would have to lie outside the host's chroot.
"""

import importlib.abc
import importlib.machinery
import importlib.util
import io
import marshal
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from types import CodeType, ModuleType

FOLDER = "/python"
# They need a screen or an installer, or are no modules.
_LEFT_OUT = {"idlelib", "tkinter", "turtledemo", "ensurepip", "venv", "site-packages", "__pycache__"}


class Library(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    def __init__(self, *folders: Path) -> None:
        """Packs the modules and data in those folders, with each module's compiled code beside it."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for folder in folders:
                for path in folder.rglob("*"):
                    name = path.relative_to(folder)
                    if _LEFT_OUT.isdisjoint(name.parts) and path.is_file():
                        archive.writestr(str(name), content := path.read_bytes())
                        if path.suffix == ".py":
                            code = compile(content, f"{FOLDER}/{name}", "exec", dont_inherit=True)
                            archive.writestr(f"{name}c", marshal.dumps(code))
        self._archive = zipfile.ZipFile(packed)
        self._names = set(self._archive.namelist())

    def install(self) -> None:
        """It is searched after the script's own folder. Modules that are loaded already find their source here."""
        sys.meta_path.append(self)
        for module in list(sys.modules.values()):
            if (spec := getattr(module, "__spec__", None)) and (spec.origin or "").startswith(f"{FOLDER}/"):
                module.__loader__ = spec.loader = self

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        is_ours = path is None or any(folder.startswith(f"{FOLDER}/") for folder in path)
        return importlib.util.spec_from_loader(fullname, self) if is_ours and self._name_of(fullname) else None

    def get_filename(self, fullname: str) -> str:
        if not (name := self._name_of(fullname)):
            raise ImportError(fullname)
        return f"{FOLDER}/{name}"

    def get_data(self, path: str) -> bytes:
        if (name := path.removeprefix(f"{FOLDER}/")) not in self._names:
            raise FileNotFoundError(path)
        return self._archive.read(name)

    def get_code(self, fullname: str) -> CodeType:
        code: CodeType = marshal.loads(self.get_data(f"{self.get_filename(fullname)}c"))
        return code

    def get_resource_reader(self, package: str) -> "_Resources":
        return _Resources(zipfile.Path(self._archive, package.replace(".", "/") + "/"))

    def _name_of(self, module: str) -> str | None:
        stem = module.replace(".", "/")
        return next((name for name in (f"{stem}/__init__.py", f"{stem}.py") if name in self._names), None)


class _Resources:
    """A package's data files, for `importlib.resources`. `zoneinfo` reads its zones that way."""

    def __init__(self, folder: zipfile.Path) -> None:
        self._folder = folder

    def files(self) -> zipfile.Path:
        return self._folder
