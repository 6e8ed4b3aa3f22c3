"""Lets the agent ask a rank for its stacks and its latest collectives, with no change to the script.

It also tells the agent of a script that uses MPI, and tells JAX which interface to use.
Every rank runs this as it starts, so it imports only what is built into Python.
"""

import _signal  # type: ignore[import-not-found]
import atexit
import faulthandler
import os
import sys

# Taken now, as gevent replaces it with one that would block the script.
from _thread import start_new_thread

FOLDER = os.path.dirname(os.path.abspath(__file__))
# Gloo, NCCL and HCCL each have a flight recorder. All of this is private to PyTorch, and may change.
RECORDERS = (
    ("torch._C._distributed_c10d", "_dump_fr_trace_json"),
    ("torch._C._distributed_c10d", "_dump_nccl_trace_json"),
    ("torch_npu._C._distributed_c10d", "_dump_hccl_trace_json"),
)
CALLS_KEPT = 8


def write_collectives(has_timed_out: bool) -> None:
    """The latest of each process group. The file is named by the session, which is the rank's."""
    import json

    groups: dict[str, list[dict[str, object]]] = {}
    for module, name in RECORDERS:
        try:
            entries = json.loads(getattr(sys.modules[module], name)())["entries"]
            for entry in entries:
                if entry.get("is_p2p"):
                    continue
                call = {
                    "number": entry["collective_seq_id"],
                    "operation": entry["profiling_name"],
                    "shapes": entry["input_sizes"][:4],
                    "types": entry["input_dtypes"][:4],
                    "isDone": entry["retired"] and not (has_timed_out and entry is entries[-1]),
                }
                groups.setdefault(entry["process_group"][0], []).append(call)
        except Exception:
            continue
    path = os.path.join(FOLDER, f"{os.getsid(0)}.collectives")
    try:
        with open(f"{path}.{os.getpid()}", "w") as draft:
            json.dump({name: calls[-CALLS_KEPT:] for name, calls in groups.items()}, draft)
        os.replace(draft.name, path)
    except OSError:
        pass


def answer_requests() -> None:
    """A thread must do it, as the main one runs no handler while it waits in a collective."""
    # A signal that the script blocks, to wait for it, would else come here and end the rank.
    _signal.pthread_sigmask(_signal.SIG_BLOCK, range(1, 32))
    path = os.path.join(FOLDER, f"{os.getpid()}.requests")
    try:
        os.mkfifo(path, 0o600)
        while True:
            with open(path, "rb") as requests:
                requests.read()
            write_collectives(has_timed_out=False)
    except OSError:
        pass


def write_after_timeout() -> None:
    if "Timed out" in str(getattr(sys, "last_value", "")):
        write_collectives(has_timed_out=True)


def is_probe_by_library() -> bool:
    """Libraries for PyTorch import mpi4py only to find out whether mpirun has started them."""
    frame = sys._getframe()
    while frame.f_back and (frame.f_globals is globals() or "importlib" in frame.f_code.co_filename):
        frame = frame.f_back
    return "torch" in sys.modules and "-packages/" in frame.f_code.co_filename


def note_mpi() -> None:
    try:
        open(os.path.join(FOLDER, "mpi"), "w").close()
    except OSError:
        pass


def guide_jax() -> None:
    """JAX's Gloo ignores GLOO_SOCKET_IFNAME, and has its peers dial what the host's own name resolves to."""
    interface = os.environ.get("GLOO_SOCKET_IFNAME", "").split(",")[0]
    native = sys.modules.get("jaxlib._jax") or sys.modules.get("jaxlib.xla_extension")
    make = getattr(native, "make_gloo_tcp_collectives", None)
    if not interface or make is None or "JAX_COORDINATOR_ADDRESS" not in os.environ:
        return

    def make_on_interface(distributed_client: object, *place: object, **named_place: object) -> object:
        if not place and not named_place:
            named_place = {"interface": interface}
        return make(distributed_client, *place, **named_place)

    vars(native)["make_gloo_tcp_collectives"] = make_on_interface


class ImportWatch:
    """Finds no module. It only sees some come, so that other programs pay nothing for what those need."""

    is_armed = False

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        if fullname == "torch.distributed" and self.is_armed:
            self.is_armed = False
            atexit.register(write_after_timeout)
            start_new_thread(answer_requests, ())
        elif fullname == "mpi4py.MPI" and not is_probe_by_library():
            note_mpi()
        elif fullname == "jax._src.xla_bridge":
            guide_jax()


WATCH = ImportWatch()


def leave_pythonpath() -> None:
    entries = [entry for entry in os.environ.pop("PYTHONPATH", FOLDER).split(":") if entry != FOLDER]
    if entries:
        os.environ["PYTHONPATH"] = ":".join(entries)


def start() -> None:
    """A rank that is forked from a preloaded Python calls this again."""
    if not os.path.exists(os.path.join(FOLDER, "inherited")):
        leave_pythonpath()
    try:
        path = os.path.join(FOLDER, f"{os.getpid()}.stacks")
        dump = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    except OSError:
        return
    # Nothing else uses SIGURG, and a process without this handler ignores it.
    faulthandler.register(_signal.SIGURG, file=dump, all_threads=True)
    WATCH.is_armed = os.environ.get("WORLD_SIZE", "1") != "1"
    if not WATCH.is_armed:
        return
    if WATCH not in sys.meta_path:
        sys.meta_path.insert(0, WATCH)
    for preloaded in ("torch.distributed", "mpi4py.MPI", "jax._src.xla_bridge"):
        if preloaded in sys.modules:
            WATCH.find_spec(preloaded)
