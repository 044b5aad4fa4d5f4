"""Correct PyTorch code, for pytest under warpstep or on a GPU. The CPU gives the right values."""

import copy
import ctypes
import threading

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.backends.cudnn.enabled = True
torch.backends.cudnn.allow_tf32 = False


def same(found, wanted, tolerance=1e-4):
    torch.testing.assert_close(found, wanted, check_device=False, rtol=tolerance, atol=tolerance)


def with_gradients(function, tensors, device):
    tensors = [t.to(device, copy=True).requires_grad_() for t in tensors]
    result = function(*tensors)
    return result, torch.autograd.grad(result.float().square().sum(), tensors)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


@triton.jit
def scale(source, target, n, TILE: tl.constexpr):
    index = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(target + index, 2 * tl.load(source + index, index < n), index < n)


def overlapping(a):
    return a[:, :4].add_(a[:, 4:8].flip(0)), a


def conjugated(a):
    z = torch.view_as_complex(a.view(6, 4, 2))
    z.conj()[1:].copy_(z[:1].clone() * 1j)
    return z, z.conj() @ z.mT, z.conj().imag + 1


def resized(a):
    return torch.sort(a.t(), out=(a.new_empty(0), a.new_empty(0, dtype=torch.long)))


def sparse(a):
    matrix = a.relu().to_sparse()
    matrix.add_(matrix)
    return torch.sparse.mm(matrix, a.t()), matrix.coalesce().values(), a.to_sparse_csr() @ a.t()


@pytest.mark.parametrize(
    "case",
    [
        overlapping,
        conjugated,
        resized,
        sparse,
        lambda a: (a.unfold(1, 3, 1).sum(-1), a[:1].expand(5, 8) * 2, a[:0].sum(0)),
        lambda a: (a.ldexp(a.int()), a.clone().ldexp_(a.long())),
        lambda a: (a.long() % 2.5, 2**a, a.half() * 0.1, torch.xlogy(2, a.abs())),
        lambda a: a.t().index_put_((torch.tensor([1, -1, 1]),), a[0, :6].clone(), accumulate=True),
        lambda a: (a.index_fill_(1, torch.tensor([-2], device=a.device), 7), a[a > 0].sum().item()),
    ],
)
def test_operators(case):
    a = torch.randn(6, 8)
    same(case(a.cuda()), case(a.clone()), 1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Conv1d(4, 4, 3, groups=4), nn.BatchNorm1d(4), nn.MaxPool1d(2)),
        lambda: nn.LSTM(8, 5, 2, bidirectional=True),
        lambda: nn.GRU(8, 5),
        lambda: nn.RMSNorm(8),
        lambda: nn.TransformerEncoderLayer(8, 2, 16, dropout=0),
    ],
)
def test_training(make):
    def train(model, x):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.5)
        for _ in range(2):
            optimizer.zero_grad()
            result = model(x)
            (result[0] if isinstance(result, tuple) else result).cos().mean().backward()
            optimizer.step()
        return model.state_dict()

    model, x = make(), torch.randn(3, 4, 8)
    same(train(copy.deepcopy(model).cuda(), x.cuda()), train(model, x), 1e-3)


@pytest.mark.parametrize("backend", ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION"])
def test_fused_attention(backend):
    def attend(*tensors):
        return F.scaled_dot_product_attention(*tensors, is_causal=True)

    tensors = [torch.randn(2, 2, 9, 16).half() for _ in range(3)]
    wanted = with_gradients(attend, tensors, "cpu")
    with sdpa_kernel(getattr(SDPBackend, backend)):
        same(with_gradients(attend, tensors, "cuda"), wanted, 2e-2)


def test_attention_drops_the_same_weights_in_both_passes():
    query = torch.randn(1, 1, 16, 16, device="cuda")
    value = torch.eye(16, device="cuda").view_as(query).requires_grad_()
    weights = F.scaled_dot_product_attention(query, query, value, dropout_p=0.5)
    weights.sum().backward()
    assert 64 < (weights == 0).sum() < 192
    same(value.grad[0, 0, :, 0], weights[0, 0].sum(0))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda a: a + torch.ones(4, 4),
        lambda a: torch.ones(4, 4).add_(a),
        lambda a: torch.cat([a, a.cpu()]),
        lambda a: a.long() @ a.long(),
        lambda a: a.half() @ a,
        lambda a: F.max_pool2d(a.long()[None], 2),
        lambda a: torch.cdist(a.half(), a.half()),
        lambda a: torch.equal(a[0, 0], torch.tensor(1.0)),
        lambda a: torch.linalg.inv(a.half()),
        lambda a: F.layer_norm(a.half(), [4], a[0]),
        lambda a: a.normal_(generator=torch.Generator()),
        lambda a: a[:3].copy_(a[1:]),
        lambda a: a.index_select(0, torch.tensor([0])),
    ],
)
def test_what_a_gpu_refuses(mistake):
    with pytest.raises(RuntimeError):
        mistake(torch.eye(4, device="cuda"))


def test_what_only_a_gpu_takes():
    a = torch.arange(16, device="cuda").view(4, 4)
    assert torch.histc(a, 2).tolist() == [8, 8]
    assert torch.mm(a.half(), a.half(), out_dtype=torch.float32).dtype == torch.float32
    assert torch.linalg.svd(a.float()).Vh.stride() == (4, 1)
    same(torch.fft.rfft(a.half()).cfloat(), torch.fft.rfft(a.cpu().float()), 1e-2)


def test_generators():
    host = torch.get_rng_state()
    first, second = (F.dropout(torch.ones(256, device="cuda")) for _ in range(2))
    torch.cuda.manual_seed(1)
    assert torch.equal(first, F.dropout(torch.ones(256, device="cuda")))
    assert not torch.equal(first, second)
    assert torch.equal(host, torch.get_rng_state())


@pytest.mark.parametrize(
    "write",
    [
        lambda a, side: a[:, side::2].add_(1),
        lambda a, side: a.index_add_(0, torch.arange(side, 8, 2).cuda(), a.new_ones(4, 8)),
    ],
)
def test_streams_that_share_a_tensor_but_no_element(write):
    a = torch.zeros(8, 8, device="cuda")
    torch.cuda.synchronize()
    for side in 0, 1:
        with torch.cuda.stream(torch.cuda.Stream()):
            write(a, side)
    torch.cuda.synchronize()
    assert a.eq(1).all()


def test_unwritten_elements_that_reach_no_result():
    a = torch.empty(4, 8, device="cuda")
    a[:, :3] = 1
    assert (a * 2).t().contiguous().cumsum(1)[:3].sum().item() == 60


def test_item_waits_for_its_stream():
    a = torch.ones(8, device="cuda")
    assert a.sum().item() == 8
    with torch.cuda.stream(torch.cuda.Stream()):
        a.mul_(2)
    torch.cuda.synchronize()


def test_graph():
    x = torch.ones(8, device="cuda")
    scale[(1,)](x, torch.empty_like(x), 8, 32)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = torch.empty_like(x)
        scale[(1,)](x + 1, y, 8, 32)
        total, noise = y.sum(), torch.rand(8, device="cuda")
    draws = []
    for value in 2, 5:
        x.fill_(value)
        graph.replay()
        assert total.item() == 16 * (value + 1)
        draws.append(noise.tolist())
    assert draws[0] != draws[1]
    # Python may never destroy it, which is no leak.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(total))


@triton.jit
def sum_columns(source, target):
    columns = tl.arange(0, 128)
    tile = tl.load(source + tl.arange(0, 32)[:, None] * 128 + columns)
    tl.store(target + columns, tl.sum(tile, 0))


def test_a_change_of_layout_whose_warps_hold_copies():
    x, sums = torch.randn(32, 128).half().cuda(), torch.empty(128).half().cuda()
    sum_columns[(1,)](x, sums)
    same(sums, x.sum(0), 5e-2)


def test_autotuning():
    tuned = triton.autotune([triton.Config({"TILE": t}) for t in (32, 64)], key=["n"])(scale)
    x = torch.randn(100, device="cuda")
    y = torch.empty_like(x)
    tuned[lambda chosen: (triton.cdiv(100, chosen["TILE"]),)](x, y, 100)
    same(y, x * 2)


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compiler(mode):
    def loss(x, w):
        return (x.sin() @ w).softmax(-1)[:, 0].sum()

    tensors = [torch.randn(6, 8), torch.randn(8, 4)]
    compiled = torch.compile(loss, mode=mode)
    for _ in range(3):
        same(with_gradients(compiled, tensors, "cuda"), with_gradients(loss, tensors, "cpu"))


def test_loader_with_workers_and_pinned_batches():
    loader = torch.utils.data.DataLoader(range(32), batch_size=8, num_workers=2, pin_memory=True)
    assert sum(batch.cuda(non_blocking=True).sum() for batch in loader).item() == 496


def test_threads():
    tensors = [torch.zeros(4, device="cuda") for _ in range(3)]
    threads = [threading.Thread(target=lambda t=t: [t.add_(1) for _ in range(50)]) for t in tensors]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert torch.stack(tensors).eq(50).all()


def test_profiler():
    with torch.profiler.profile() as profile:
        torch.ones(4, device="cuda").exp()
    assert "aten::exp" in {event.name for event in profile.events()}
