"""Packs a venv so that it works in any folder, with any Python of the same version as the one that runs this.

Usage: python -I -S venv_pack.py PREFIX TARBALL TEXT_OF_VENV_UNPACK
"""

from __future__ import annotations

import io
import json
import os
import re
import sys
import sysconfig
import tarfile
import threading
import time

PARENT_POLL_SECONDS = 0.2
# The host makes these links anew. The activation scripts hold this machine's path, and would lead back to it.
LEFT_OUT = re.compile(r"bin/((python|pypy)[\d.]*t?|𝜋thon|[Aa]ctivate(\..*|_this\.py)?|conda-unpack)$")
# Installers write the second form where the path is too long for a #! line, or has a space.
INTERPRETER = re.compile(rb"#!.*/(python|pypy)[\d.]*t?( .*)?\n|#!/bin/sh\n'''exec' .*\n' '''\n")


def add_bytes(pack: tarfile.TarFile, entry: tarfile.TarInfo, content: bytes) -> None:
    entry.size = len(content)
    pack.addfile(entry, io.BytesIO(content))


def add_file(pack: tarfile.TarFile, path: str, name: str) -> None:
    entry = pack.gettarinfo(path, name)
    with open(path, "rb") as file:
        line = INTERPRETER.match(file.read(4096)) if name.startswith("bin/") else None
        file.seek(line.end() if line else 0)
        if line:
            add_bytes(pack, entry, b"#!/usr/bin/env python\n" + file.read())
        else:
            pack.addfile(entry, file)


def add_tree(pack: tarfile.TarFile, prefix: str, path: str, name: str) -> None:
    """A link that leads out of the venv, as into uv's cache, is replaced by what it leads to."""
    real = os.path.realpath(path)
    if LEFT_OUT.match(name):
        return
    # A link to a folder above the venv comes back to it, and would do so without end.
    if real == prefix or (os.path.islink(path) and real.startswith(prefix + "/")):
        link = tarfile.TarInfo(name)
        link.type = tarfile.SYMTYPE
        link.linkname = os.path.relpath(real, os.path.dirname(os.path.join(prefix, name)))
        pack.addfile(link)
    elif os.path.isdir(path):
        pack.addfile(pack.gettarinfo(path, name))
        for child in sorted(os.listdir(path)):
            add_tree(pack, prefix, os.path.join(path, child), f"{name}/{child}")
    elif os.path.isfile(path):
        add_file(pack, path, name)


def find_base(prefix: str, version: str) -> str:
    """The Python that the venv was made from. Under --copies no link leads there."""
    python = os.path.realpath(sys.executable)
    with open(os.path.join(prefix, "pyvenv.cfg"), "rb") as file:
        home = re.search(r"^home *= *(.+)", os.fsdecode(file.read()), re.MULTILINE)
    return (
        os.path.join(home[1].strip(), f"python{version}")
        if home and python.startswith(prefix + "/")
        else python
    )


def end_with_parent(parent: int, tarball: str) -> None:
    """A launcher that is killed cannot stop this, or remove the draft and its folder."""
    while os.getppid() == parent:
        time.sleep(PARENT_POLL_SECONDS)
    try:
        os.remove(tarball)
        os.rmdir(os.path.dirname(tarball))
    finally:
        os._exit(1)


def main(prefix: str, tarball: str, unpacker: str) -> None:
    threading.Thread(target=end_with_parent, args=(os.getppid(), tarball), daemon=True).start()
    prefix = os.path.realpath(prefix)
    version = f"{sys.version_info[0]}.{sys.version_info[1]}"
    needs = {"version": version, "abi": sysconfig.get_config_var("SOABI"), "base": find_base(prefix, version)}
    with tarfile.open(tarball, "w:gz", compresslevel=1, dereference=True) as pack:
        for name in sorted(os.listdir(prefix)):
            add_tree(pack, prefix, os.path.join(prefix, name), name)
        add_bytes(pack, tarfile.TarInfo("launch-venv.json"), json.dumps(needs).encode())
        # Both engines run the script of this name once they have unpacked an environment.
        add_bytes(pack, tarfile.TarInfo("bin/conda-unpack"), unpacker.encode())


main(*sys.argv[1:])
