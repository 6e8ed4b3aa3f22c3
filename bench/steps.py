"""All-reduces without end. Rank 0 says when it has done its first, and on which hosts."""

import socket
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
hosts = [""] * dist.get_world_size()
dist.all_gather_object(hosts, socket.gethostname())
dist.all_reduce(torch.ones(1))
if dist.get_rank() == 0:
    print(f"training {time.time()} {','.join(hosts)}", flush=True)
while True:
    time.sleep(0.05)
    dist.all_reduce(torch.ones(1))
