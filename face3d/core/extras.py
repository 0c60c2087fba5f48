"""Late imports of optional packages, and of those that need libraries of the system."""

import importlib
import re
from types import ModuleType

from face3d.core.errors import MissingExtraError


def require(module: str, extra: str | None = None) -> ModuleType:
    """Import `module`, or say what to install: the `extra` that brings it, or what the system lacks."""
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        cause = " ".join(str(error).split())
        target = f'"face3d[{extra}]"' if extra else "face3d"
        remedy = system_remedy(cause) or f"Run: pip install {target}"
        raise MissingExtraError(f"This needs {module}, which did not import ({cause}). {remedy}") from error


def system_remedy(cause: str) -> str | None:
    """Return what to install, if it is the system's loader that refused an installed package."""
    if re.search(r"DLL load failed|llvmlite\.dll|WinError (126|1114)", cause):
        return (
            "It is installed, but Windows lacks a library that it uses. Install the latest Microsoft Visual "
            "C++ Redistributable: winget install Microsoft.VCRedist.2015+.x64"
        )
    if found := re.search(r"((lib[\w.+-]+?)\.so\.?(\d*)[\d.]*): cannot open shared object", cause):
        file, name, version = found.groups()
        package = f"{name.lower()}{'-' * name[-1].isdigit()}{version}".rstrip("-")  # Debian's naming rule
        return (
            f"It is installed, but the system lacks {file}. On Debian or Ubuntu, run: apt install {package}"
        )
    if found := re.search(r"Library not loaded: \S*?([^/\s]+\.dylib)", cause):
        return f"It is installed, but the system lacks {found[1]}. Install that library, as with Homebrew."
    if found := re.search(r"version `(GLIBC\w*_[\d.]+)' not found", cause):
        return f"It is installed, but needs {found[1]}. Install an older release of it, or a newer system."
    return None
