"""Ties an unpacked venv to this host's Python of its version. It is in the pack, and runs on 3.6 and up."""

import glob
import json
import os
import subprocess
import sys

PREFIX = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
ASK = "import sys, sysconfig; print(sysconfig.get_config_var('SOABI')); print(sys.executable)"
ASK_TIMEOUT_SECONDS = 20


def list_candidates(base: str, version: str) -> "list[str]":
    """The Python that the venv was made from, those on the PATH, and those that uv has installed."""
    by_uv = sorted(glob.glob(os.path.expanduser(f"~/.local/share/uv/python/*-{version}*/bin")), reverse=True)
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)] + by_uv
    names = [f"python{version}", "python3", "python"]
    paths = [base] + [os.path.join(folder, name) for name in names for folder in folders]
    return [path for path in paths if os.access(path, os.X_OK) and not path.startswith(PREFIX)]


def ask(python: str) -> "list[str]":
    """Its ABI and its real path, which a shim hides. Nothing if it does not work."""
    try:
        answer = subprocess.check_output(
            [python, "-I", "-S", "-c", ASK], stderr=subprocess.DEVNULL, timeout=ASK_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return os.fsdecode(answer).splitlines()


def find_python(base: str, version: str, abi: str) -> str:
    others = set()
    for candidate in list_candidates(base, version):
        answer = ask(candidate)
        if answer[:1] == [abi]:
            return os.path.realpath(answer[1])
        others.update(answer[:1])
    sys.exit(
        f"The venv needs Python {version} ({abi}), and this host has {', '.join(sorted(others)) or 'none'}. "
        f"Install it, as with `uv python install {version}`, link one into ~/.local/bin, "
        "or ship a conda environment."
    )


def link(name: str, target: str) -> None:
    path = os.path.join(PREFIX, "bin", name)
    os.symlink(target, f"{path}.{os.getpid()}")
    os.replace(f"{path}.{os.getpid()}", path)


def set_home(python: str) -> None:
    path = os.path.join(PREFIX, "pyvenv.cfg")
    with open(path, "rb") as file:
        kept = [line for line in file if not line.startswith((b"home", b"executable", b"base-"))]
    with open(f"{path}.{os.getpid()}", "wb") as draft:
        draft.writelines([os.fsencode(f"home = {os.path.dirname(python)}\n"), *kept])
    os.replace(draft.name, path)


def main() -> None:
    with open(os.path.join(PREFIX, "launch-venv.json")) as file:
        needs = json.load(file)
    python = find_python(**needs)
    set_home(python)
    link("python3", "python")
    link(f"python{needs['version']}", "python")
    # Last, since it shows that the venv is ready.
    link("python", python)


main()
