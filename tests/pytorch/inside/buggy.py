"""Each test has one bug, and passes unless warpstep's plugin fails it. Not for a GPU."""

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def fill(target, TILE: tl.constexpr):
    tl.store(target + tl.arange(0, TILE), 1)  # the store


@triton.jit
def mark(flags, target):
    if tl.load(flags) > 0:
        tl.store(target, 1)


def ones(count):
    return torch.ones(count, device="cuda")


@pytest.mark.parametrize("count", [100, 128, 101])
def test_overrun(count):
    fill[(1,)](ones(count), 128)  # the launch


def test_race_with_an_operator():
    a = ones(128)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        kept = a[::2].exp()  # the operator
    fill[(1,)](a, 128)
    torch.cuda.synchronize()
    del kept


def test_missing_record_stream():
    a, side = ones(128), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        fill[(1,)](a, 128)
    del a
    torch.cuda.synchronize()


def test_unwritten_through_operators():
    a = torch.empty(128, device="cuda")
    fill[(1,)](a, 64)
    mark[(1,)]((a * 2).flip(0), ones(1))


def test_unwritten_reaches_the_host():
    a = torch.empty(128, device="cuda")
    fill[(1,)](a, 64)
    a.sum().item()


def test_correct():
    fill[(1,)](ones(64), 64)
