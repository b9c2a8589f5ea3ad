"""Copies the Python that runs this, with its loader and libraries, into the folder that is named.

The copy runs on any Linux image that has /bin/sh, and sets no variable that a child would inherit.
"""

import compileall
import glob
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

HOME = Path(sys.argv[1])
LIBRARIES = HOME / "libraries"
STDLIB = HOME / "lib" / Path(sysconfig.get_path("stdlib")).name
UNUSED = ["test", "idlelib", "lib2to3", "tkinter", "_tkinter*", "turtledemo", "ensurepip"]
UNUSED += ["site-packages", "config-*", "sitecustomize.*", "*.opt-?.pyc"]
# What a manylinux wheel may expect of a system, and what glibc loads to look up a user or a name.
EXPECTED = ["c", "m", "dl", "rt", "pthread", "util", "resolv", "gcc_s", "stdc++", "z"]
EXPECTED += ["nss_files", "nss_dns", "nss_compat"]


def linked(files: list[str]) -> list[str]:
    listing = subprocess.run(["ldd", *files], stdout=subprocess.PIPE, text=True).stdout
    return sorted(set(re.findall(r"(/\S+) \(0x", listing)))


def write_script(name: str, *lines: str) -> None:
    script = HOME / "bin" / name
    script.write_text("\n".join(["#!/bin/sh", *lines, ""]))
    script.chmod(0o755)


def main() -> None:
    shutil.copytree(
        sysconfig.get_path("stdlib"),
        STDLIB,
        ignore=shutil.ignore_patterns(*UNUSED),
        ignore_dangling_symlinks=True,
    )
    (STDLIB / "sitecustomize.py").write_text(
        f"import site\nsite.addsitedir({str(HOME.parent / 'lib')!r})\n"
    )
    compileall.compile_dir(STDLIB, quiet=2, workers=1)
    for folder in (HOME / "bin", LIBRARIES):
        folder.mkdir()
    interpreter = shutil.copy(sys.executable, HOME / "bin" / "interpreter")

    needed = linked([os.path.realpath(sys.executable), *glob.glob(f"{STDLIB}/lib-dynload/*.so")])
    loader = next(file for file in needed if Path(file).name.startswith("ld"))
    system = next(Path(file).parent for file in needed if Path(file).name == "libc.so.6")
    expected = [str(file) for name in EXPECTED for file in system.glob(f"lib{name}.so.?")]
    for file in {*needed, *expected}:
        shutil.copy(file, LIBRARIES)

    own_loader = LIBRARIES / Path(loader).name
    start = f"exec {own_loader} --library-path {LIBRARIES} --argv0 {HOME}/bin/python3 {interpreter}"
    # The task's own PYTHONPATH must not reach an agent, and must reach the commands that it runs.
    write_script("python3", f'{start} -E -s -X utf8 "$@"')
    # The world needs PYTHONHASHSEED, and passes none of its variables on.
    write_script("world", "unset PYTHONHOME PYTHONPATH PYTHONPLATLIBDIR", f'{start} "$@"')
    write_script(
        "link-glibc",
        f"set -e; mkdir -p {Path(loader).parent} {system}; ln -s {own_loader} {loader}",
        *(f"[ -e {file} ] || ln -s {LIBRARIES / Path(file).name} {file}" for file in expected),
    )


main()
