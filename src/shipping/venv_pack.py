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
    if os.path.islink(path) and real.startswith(prefix + "/"):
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


def main(prefix: str, tarball: str, unpacker: str) -> None:
    prefix = os.path.realpath(prefix)
    needs = {
        "version": f"{sys.version_info[0]}.{sys.version_info[1]}",
        "abi": sysconfig.get_config_var("SOABI"),
        "base": os.path.realpath(sys.executable),
    }
    with tarfile.open(tarball, "w:gz", compresslevel=1, dereference=True) as pack:
        for name in sorted(os.listdir(prefix)):
            add_tree(pack, prefix, os.path.join(prefix, name), name)
        add_bytes(pack, tarfile.TarInfo("launch-venv.json"), json.dumps(needs).encode())
        # Both engines run the script of this name once they have unpacked an environment.
        add_bytes(pack, tarfile.TarInfo("bin/conda-unpack"), unpacker.encode())


main(*sys.argv[1:])
