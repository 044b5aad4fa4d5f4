"""A child process doubles its parent's CUDA tensor."""

import torch


def double(tensor):
    tensor.mul_(2)
    torch.cuda.synchronize()


if __name__ == "__main__":
    numbers = torch.arange(4, device="cuda")
    child = torch.multiprocessing.get_context("spawn").Process(target=double, args=[numbers])
    child.start()
    child.join()
    print(numbers.tolist())
