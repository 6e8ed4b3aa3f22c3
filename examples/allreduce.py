"""Sums a number from every rank through MASTER_ADDR, with only the standard library."""

import os
import socket
import time

RANK = int(os.environ["RANK"])
WORLD_SIZE = int(os.environ["WORLD_SIZE"])
MASTER = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
TIMEOUT_SECONDS = 60


def gather_and_answer(own: int) -> int:
    family = socket.AF_INET6 if ":" in MASTER[0] else socket.AF_INET
    with socket.create_server(("", MASTER[1]), family=family, backlog=WORLD_SIZE) as server:
        peers = [server.accept()[0] for _ in range(WORLD_SIZE - 1)]
    total = own + sum(int(peer.makefile().readline()) for peer in peers)
    for peer in peers:
        with peer:
            peer.sendall(f"{total}\n".encode())
    return total


def connect_to_rank_0() -> socket.socket:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            return socket.create_connection(MASTER)
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def send_and_wait(own: int) -> int:
    with connect_to_rank_0() as master:
        master.sendall(f"{own}\n".encode())
        return int(master.makefile().readline())


socket.setdefaulttimeout(TIMEOUT_SECONDS)
result = gather_and_answer(RANK + 1) if RANK == 0 else send_and_wait(RANK + 1)
print(f"rank {RANK} of {WORLD_SIZE}: the sum is {result}")
