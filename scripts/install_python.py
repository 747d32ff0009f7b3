"""Install Python from conda-forge, for `scripts/run`. Usage: install_python.py VERSION PREFIX"""

import asyncio
import sys

import rattler


async def install_python(version: str, prefix: str) -> None:
    specs = [f"python {version}.*", f"python_abi {version}.* *_cp{version.replace('.', '')}", "pip"]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install_python(*sys.argv[1:]))
    except Exception as error:  # rattler's exceptions have no common base
        sys.exit(f"cannot install Python {sys.argv[1]} from conda-forge: {error}")
