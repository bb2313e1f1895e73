"""Hatch build hook: compiles the jars and the Rust library, and puts them in the wheel."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeBuildHook(BuildHookInterface):
    """Runs Gradle, which runs Cargo."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Fill `firesteel/_lib` and tag the wheel. An editable install leaves that to `make build`."""
        if version == "editable":
            return
        root = Path(self.root)
        gradle = [str(root / "gradlew.bat")] if os.name == "nt" else ["sh", str(root / "scripts" / "gradle")]
        # pip may delete this folder next, so no daemon stays behind in it.
        subprocess.run([*gradle, "--no-daemon", "--console=plain", "copyToPython"], cwd=root, check=True)
        build_data["artifacts"].append("/python/firesteel/_lib/*")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{_platform_tag()}"


def _platform_tag() -> str:
    if architecture := os.environ.get("FIRESTEEL_PORTABLE"):
        return f"manylinux_2_17_{architecture}"
    # A universal2 Python would claim both architectures, but Cargo builds one.
    name = f"macosx-11.0-{platform.machine()}" if sys.platform == "darwin" else sysconfig.get_platform()
    return name.replace("-", "_").replace(".", "_")
