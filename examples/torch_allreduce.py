"""The smallest real PyTorch job: NCCL on GPUs, and Gloo without."""

import os

import torch
import torch.distributed as dist

has_gpus = torch.cuda.is_available()
device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if has_gpus else torch.device("cpu")
dist.init_process_group("nccl" if has_gpus else "gloo")

total = torch.tensor([dist.get_rank()], device=device)
dist.all_reduce(total)
print(f"rank {dist.get_rank()} of {dist.get_world_size()}: the ranks add up to {total.item()}")
dist.destroy_process_group()
