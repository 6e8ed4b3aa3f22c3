"""Runs a TaskVine manager for the launcher, which is on descriptor 3 with one JSON object a line each way.

The first line holds the settings, and each later one a task. At the end of input the manager ends too.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from typing import Any

LAUNCHER = 3
LIBRARY = "launch"
MEGABYTE = 1 << 20
# TaskVine's own retries are for lost workers and for allocations that proved too small.
TRIES = 10
STATE_POLL_SECONDS = 0.5
MODES = {
    "max": "max",
    "max-throughput": "max throughput",
    "min-waste": "min waste",
    "bucketing": "exhaustive bucketing",
}
# TaskVine 7.16's monitor never ends if its command has ended before it has noted that command's process id.
# The next thing that it does is to close its own stdout.
AWAIT_MONITOR = (
    "n=0; while [ /proc/$PPID/fd/1 -ef /proc/$$/fd/1 ] && [ $((n += 1)) != 500 ]; do sleep 0.01; done"
)

Message = dict[str, Any]


def import_modules(names: list[str]) -> dict[str, Any]:
    """Runs once in each library. A module that fails here fails again, and is reported, in each call."""
    import contextlib
    import importlib

    for name in names:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    return {}


def call(target: str, arguments_json: str, has_files: bool, limit_seconds: float) -> None:
    """Runs in a fork of the library, and so must import all that it uses.

    The answer goes in a file, since TaskVine withholds a return value when it misses an output.
    """
    import functools
    import importlib
    import json
    import os
    import shutil
    import signal
    import traceback

    def make_own_folder() -> str:
        """As enter_own_folder does in task.sh."""
        os.makedirs("work", exist_ok=True)
        if "LAUNCH_KEEP" not in os.environ:
            return "work"
        with open("launch.own") as text:
            own = os.path.join(os.environ["LAUNCH_KEEP"], text.read())
        while os.path.lexists(own):
            own += ".again"
        shutil.move("work", own)
        placed_at = int(os.environ["LAUNCH_PLACED_AT"])
        for folder, _, files in os.walk(own):
            for file in files:
                os.utime(os.path.join(folder, file), (placed_at, placed_at), follow_symlinks=False)
        with open("launch.folder", "w") as note:
            note.write(own)
        return own

    # TaskVine cannot end a call. With no handler, the signal also ends one that is stuck in native code.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, limit_seconds)
    sandbox = os.getcwd()
    try:
        with open("launch.json") as variables:
            os.environ.update(json.load(variables))
        open("launch.folder", "w").close()
        os.chdir(make_own_folder() if has_files else os.environ["LAUNCH_LIBRARY_FOLDER"])
        module, name = target.split(":")
        function: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
        positional, named = json.loads(arguments_json)
        answer = json.dumps({"value": function(*positional, **named)}, allow_nan=False)
        if len(answer) > 1 << 20:
            raise ValueError("the result is over 1M of JSON. Write it to a file, and name that in outputs")
    except BaseException:
        answer = json.dumps({"traceback": traceback.format_exc()[-32_000:]})
    os.chdir(sandbox)
    with open("launch.answer", "w") as note:
        note.write(answer)


def read_answer(path: str) -> str | None:
    """A worker may have made it a link."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), errors="replace") as note:
            return note.read(2 * MEGABYTE)
    except OSError:
        return None


def remove_empty(folder: str) -> None:
    """Outputs that have arrived outlive a launcher that was killed."""
    for name in [*(os.listdir(folder) if os.path.isdir(folder) else []), ""]:
        with contextlib.suppress(OSError):
            os.rmdir(os.path.join(folder, name))


def tell(**message: object) -> None:
    data = memoryview(json.dumps(message).encode() + b"\n")
    while data:
        data = data[os.write(LAUNCHER, data) :]


def monitor_works(folder: str) -> bool:
    """It crashes, and every task with it, on a machine that has no address but loopback."""
    words = ["resource_monitor", "--with-output-files=probe", "--sh", AWAIT_MONITOR]
    try:
        return subprocess.run(words, cwd=folder, capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


class Inbox:
    def __init__(self) -> None:
        self.unread = b""

    def take(self, wait_seconds: float | None) -> Iterator[Message]:
        """The messages that have arrived. Raises EOFError once the launcher has gone."""
        while select.select([LAUNCHER], [], [], wait_seconds)[0]:
            received = os.read(LAUNCHER, MEGABYTE)
            if not received:
                raise EOFError
            *lines, self.unread = (self.unread + received).split(b"\n")
            yield from map(json.loads, lines)
            if lines:
                wait_seconds = 0


class Bridge:
    def __init__(self, vine: Any, settings: Message) -> None:
        self.vine = vine
        self.settings = settings
        self.files: dict[str, Any] = {}
        self.submitted: dict[int, tuple[Message, Any]] = {}
        self.unstarted: set[int] = set()
        self.manager = vine.Manager(
            settings.get("port", 0),
            name=settings.get("project"),
            shutdown=False,
            run_info_path=settings["logs"],
            staging_path=settings["scratch"],
        )
        self.manager.set_password(settings["password"])
        # TaskVine 7.16 would start a library under the monitor too, and then fails to pass it its arguments.
        self.is_monitoring = "library" not in settings and monitor_works(settings["scratch"])
        if self.is_monitoring:
            # The watchdog also kills a task for cores that it never asked for, so only labels turn it on.
            self.manager.enable_monitoring(watchdog="autolabel" in settings)
            self.manager.tune("monitor-interval", 1)
        if not settings["allowsPeers"]:
            self.manager.disable_peer_transfers()
        for name, value in settings["tuning"].items():
            self.manager.tune(name, value)
        for category in settings["categories"] if "autolabel" in settings else []:
            self.manager.set_category_mode(category, MODES[settings["autolabel"]])
            self.manager.set_category_resources_min(category, {"cores": 1})
        if "library" in settings:
            self.install(settings["library"])

    def declare(self, file: Message) -> Any:
        key = json.dumps([file["path"], file["cache"], file["allowsPeers"], file.get("isTarball")])
        if key not in self.files:
            cache = file["cache"]
            declared = self.manager.declare_file(file["path"], cache=cache, peer_transfer=file["allowsPeers"])
            if file.get("isTarball"):
                # Once it is unpacked it holds its own path, so a peer's copy would be wrong.
                declared = self.manager.declare_untar(declared, cache=cache, peer_transfer=False)
            self.files[key] = declared
        return self.files[key]

    def attach(self, task: Any, order: Message) -> None:
        # These may hold secrets, and a buffer is the one thing that TaskVine keeps out of its logs' folder.
        for name, text in order["texts"].items():
            task.add_input(self.manager.declare_buffer(text, cache=False), name)
        for file in order["inputs"]:
            task.add_input(self.declare(file), file["name"], mount_symlink=file["isReadOnly"])
        for file in order.get("notes", []) + order.get("outputs", []):
            task.add_output(self.manager.declare_file(file["path"], cache=False), file["name"])

    def install(self, order: Message) -> None:
        library = self.manager.create_library_from_functions(
            LIBRARY,
            call,
            add_env=False,
            init_command="sh launch.sh",
            library_context_info=[import_modules, [order["modules"]], {}],
        )
        self.attach(library, order)
        self.manager.install_library(library)

    def new_disk_category(self) -> str:
        """When a task passes its disk, TaskVine 7.16 queues it again and starts no more of its category.

        It reports the task instead if the category's maximum is out of reach.
        """
        name = f"disk-{uuid.uuid4().hex}"
        self.manager.set_category_resources_max(name, {"disk": 1 << 60})
        return name

    def submit(self, order: Message) -> None:
        if "call" in order:
            task = self.vine.FunctionCall(LIBRARY, "call", *order["call"])
        elif self.is_monitoring:
            task = self.vine.Task(f"{AWAIT_MONITOR}; exec sh launch.sh")
        else:
            task = self.vine.Task("exec sh launch.sh")
        for name, value in order["settings"].items():
            getattr(task, f"set_{name}")(value)
        if order["settings"].get("disk"):
            task.set_category(self.new_disk_category())
        task.set_retries(TRIES)
        self.attach(task, order)
        number = self.manager.submit(task)
        self.submitted[number] = (order, task)
        self.unstarted.add(number)

    def report_starts(self) -> None:
        for number in list(self.unstarted):
            order, task = self.submitted[number]
            if task.state not in ("INITIAL", "READY"):
                self.unstarted.remove(number)
                tell(type="started", index=order["index"], hostname=task.hostname or "")

    def report_end(self, task: Any) -> None:
        order, _ = self.submitted.pop(task.id)
        self.unstarted.discard(task.id)
        measured, exceeded = task.resources_measured, task.limits_exceeded
        tell(
            type="ended",
            index=order["index"],
            hostname=task.hostname or "",
            result=task.result,
            exitCode=task.exit_code,
            runTimeMs=task.get_metric("time_workers_execute_last") / 1000,
            peakMemoryBytes=measured.memory * MEGABYTE if measured and measured.memory > 0 else None,
            exceeded=[name for name in ("memory", "disk", "cores") if getattr(exceeded, name, -1) > 0],
            output=(task.std_output or "")[-MEGABYTE:],
            answer=read_answer(order["answerPath"]) if "call" in order else None,
        )

    def serve(self, inbox: Inbox) -> None:
        tell(type="ready", port=self.manager.port, isMonitoring=self.is_monitoring)
        next_poll = 0.0
        while True:
            for order in inbox.take(0 if self.submitted else None):
                self.submit(order)
            task = self.manager.wait(1)
            if task:
                self.report_end(task)
            if time.monotonic() > next_poll:
                self.report_starts()
                next_poll = time.monotonic() + STATE_POLL_SECONDS


def main() -> None:
    os.set_inheritable(LAUNCHER, False)
    inbox = Inbox()
    settings = next(inbox.take(None))
    try:
        import ndcctools.taskvine as vine

        Bridge(vine, settings).serve(inbox)
    except (EOFError, ConnectionError):
        pass
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
    finally:
        shutil.rmtree(settings["scratch"], ignore_errors=True)
        remove_empty(settings["arrivals"])


main()
