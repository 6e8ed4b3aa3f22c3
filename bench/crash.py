"""Rank 1 crashes in the first attempt. Both it, and rank 0 after the next all-reduce, print the time."""

import os
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
dist.all_reduce(torch.ones(1))
if os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
    time.sleep(1 if dist.get_rank() == 1 else 600)
    print(f"crashed {time.time()}", flush=True)
    os._exit(1)
if dist.get_rank() == 0:
    print(f"recovered {time.time()}", flush=True)
dist.destroy_process_group()
