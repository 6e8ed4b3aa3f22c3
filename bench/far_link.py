"""Carries Ethernet frames between two interfaces, after a delay. Usage: far_link.py ONE OTHER DELAY_MS"""

import queue
import socket
import sys
import threading
import time

ALL_PROTOCOLS = 0x0003
SOL_PACKET = 263
# With this header a frame keeps its offloads, so it may be up to 64 KB long and lack its checksum.
PACKET_VNET_HDR = 15
PACKET_IGNORE_OUTGOING = 23
SO_RCVBUFFORCE = 33
MAX_FRAME_BYTES = 1 << 17

Frames = queue.SimpleQueue[tuple[float, bytes]]


def attach(interface: str) -> socket.socket:
    end = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    end.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    end.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    end.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 27)
    end.bind((interface, ALL_PROTOCOLS))
    return end


def take(end: socket.socket, frames: Frames, delay: float) -> None:
    while True:
        frame = end.recv(MAX_FRAME_BYTES)
        frames.put((time.monotonic() + delay, frame))


def deliver(frames: Frames, end: socket.socket) -> None:
    while True:
        due, frame = frames.get()
        early = due - time.monotonic()
        if early > 0:
            time.sleep(early)
        end.send(frame)


def main() -> None:
    one, other = attach(sys.argv[1]), attach(sys.argv[2])
    delay = float(sys.argv[3]) / 1000
    for source, target in ((one, other), (other, one)):
        frames: Frames = queue.SimpleQueue()
        threading.Thread(target=take, args=(source, frames, delay), daemon=True).start()
        threading.Thread(target=deliver, args=(frames, target), daemon=True).start()
    print("up", flush=True)
    sys.stdin.read()


main()
