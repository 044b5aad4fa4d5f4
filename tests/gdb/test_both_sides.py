"""Every variable at every line of a `__host__ __device__` program is what the host has there."""

from pathlib import Path

from tests.gdb.both_sides.compare import NVCC_FLAGS, Tally, compare
from tests.gdb.both_sides.random_program import random_program
from tests.support.bulky import needs_clients, needs_tool

WRITTEN = Path(__file__).parent / "both_sides/written.cu"
MOST_UNAVAILABLE = 0.05


def assert_true_and_available(tally, least_values=5000):
    assert tally.wrong == []
    assert tally.values >= least_values
    assert len(tally.unavailable) <= MOST_UNAVAILABLE * tally.values, tally.unavailable


def test_written_program_forwards_and_backwards(warpstep, nvcc):
    assert_true_and_available(compare(warpstep, [nvcc(WRITTEN, *NVCC_FLAGS)], WRITTEN, True))


def test_random_programs(warpstep, nvcc):
    tally = Tally()
    for seed in (1, 4, 7, 8, 10):
        source = nvcc.source(random_program(seed))
        compare(warpstep, [nvcc(source, *NVCC_FLAGS)], source, tally=tally)
    assert_true_and_available(tally, 20_000)


def test_without_its_source_no_value_is_wrong(warpstep, nvcc, tmp_path):
    source = tmp_path / "gone.cu"
    source.write_text(random_program(4))
    program = nvcc(source, *NVCC_FLAGS)
    (tmp_path / "elsewhere").mkdir()
    tally = compare(warpstep, [program], source.rename(tmp_path / "elsewhere" / source.name))
    assert tally.wrong == []
    assert len(tally.unavailable) < tally.values / 2


def test_clang_build(warpstep, nvcc, compiler):
    needs_tool("clang++-22")
    toolkit = nvcc.path.resolve().parents[1]
    program = compiler("clang++-22")(
        WRITTEN,
        *(f"--cuda-path={toolkit}", "--cuda-gpu-arch=sm_90", "--cuda-include-ptx=all", "-w"),
        *("-g", "-O0", "-ffp-contract=off", "-Xarch_host", "-ftrivial-auto-var-init=pattern"),
        *(f"-L{toolkit}/lib64", "-lcudart_static"),
    )
    assert_true_and_available(compare(warpstep, [program], WRITTEN))


def test_numba_kernel(warpstep, nvcc, monkeypatch):
    toolkit = nvcc.path.resolve().parents[1]
    if (toolkit / "include").exists():
        monkeypatch.setenv("CUDA_PATH", str(toolkit))
    script = WRITTEN.with_name("numba_program.py")
    tally = compare(warpstep, [needs_clients(), script], script)
    assert tally.wrong == []
    assert tally.values > 500
    assert len(tally.unavailable) < tally.values / 5
