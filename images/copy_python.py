"""Copies the Python that runs this, with its loader and libraries, into the folder that is named.

The copy runs on any Linux image that has /bin/sh, and sets no variable that a child would inherit.
Beside it go bash, and a `lend-` script for each thing that an image may lack.
"""

import compileall
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

HOME = Path(sys.argv[1])
WORLD = "/opt/orchestrate/bin"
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
    script.write_text("\n".join(["#!/bin/sh", "set -e", *lines, ""]))
    script.chmod(0o755)


def copy_stdlib() -> None:
    shutil.copytree(
        sysconfig.get_path("stdlib"),
        STDLIB,
        ignore=shutil.ignore_patterns(*UNUSED),
        ignore_dangling_symlinks=True,
    )
    (STDLIB / "sitecustomize.py").write_text(
        f"import site\nsite.addsitedir({str(HOME.parent / 'lib')!r})\n"
    )
    compileall.compile_dir(STDLIB, quiet=2)


def main() -> None:
    copy_stdlib()
    for folder in (HOME / "bin", HOME / "libexec", LIBRARIES):
        folder.mkdir()
    programs = {"python": os.path.realpath(sys.executable), "bash": shutil.which("bash")}
    for name, program in programs.items():
        shutil.copy(program, HOME / "libexec" / name)

    # The originals, which may find their libraries by a path from where they are.
    modules = Path(sysconfig.get_path("stdlib"), "lib-dynload")
    originals = [str(modules / copy.name) for copy in STDLIB.glob("lib-dynload/*.so")]
    needed = linked([*programs.values(), *originals])
    loader = next(Path(file) for file in needed if Path(file).name.startswith("ld"))
    system = next(Path(file).parent for file in needed if Path(file).name == "libc.so.6")
    expected = [file for name in EXPECTED for file in system.glob(f"lib{name}.so.?")]
    for file in [*expected, *needed]:
        shutil.copy(file, LIBRARIES)

    start = f"exec {LIBRARIES / loader.name} --library-path {LIBRARIES} --argv0"
    python = f"{start} {HOME}/bin/python3 {HOME}/libexec/python"
    # The task's own PYTHONPATH must not reach an agent, and must reach the commands that it runs.
    write_script("python3", f'{python} -E -s -X utf8 "$@"')
    # The world needs PYTHONHASHSEED, and passes none of its variables on.
    unset = "unset PYTHONHOME PYTHONPATH PYTHONPLATLIBDIR LD_PRELOAD"
    write_script("world", unset, f'{python} "$@"')
    write_script("bash", f'{start} bash {HOME}/libexec/bash "$@"')

    write_script("lend-world", f"mkdir -p {WORLD}", f"ln -s {HOME}/bin/world {WORLD}/python3")
    write_script("lend-bash", f"ln -sf {HOME}/bin/bash /bin/bash")
    write_script("lend-tmp", "mkdir -p /tmp /var/tmp", "chmod 1777 /tmp /var/tmp")
    # No program that was made for musl looks in these places.
    write_script(
        "lend-glibc",
        f"mkdir -p {loader.parent} {system}",
        *(f"[ -e {file} ] || ln -s {LIBRARIES / file.name} {file}" for file in [loader, *expected]),
    )
    if subprocess.run([HOME / "bin/python3", "-c", "import ctypes, ssl"]).returncode:
        sys.exit("An agent program needs a base image with a whole Python and glibc 2.33 or later.")


main()
