"""The cases of api_mistakes.cu, on two devices."""

from pathlib import Path

import pytest

from tests.shim.findings import marked_line, sole_finding

SOURCE = Path(__file__).with_name("api_mistakes.cu")
MISTAKES = {
    "launch_never_fetched": ("api-error", "1024"),
    "launch_returns_its_error": ("api-error", "never fetched"),
    "launch_error_overwritten": ("api-error", "never fetched"),
    "launch_in_another_thread": ("api-error", "never fetched"),
    "launch_before_abrupt_end": ("api-error", "never fetched"),
    "launch_in_other_devices_stream": ("api-error", "belongs to device 0"),
    "destroyed_stream": ("api-error", "destroyed"),
    "overlapping_rows": ("api-error", "cudaMemcpy2D copies between ranges that overlap"),
    "call_in_callback": ("api-error", "cudaFree is called from a callback"),
    "use_before_allocation": ("use-after-free", "allocated"),
    "free_of_pool_memory_does_not_wait": ("use-after-free", "freed"),
    "use_after_graph_has_freed": ("use-after-free", "freed"),
    "race_with_graph_that_copies_to_host": ("race", "write"),
}
PEERS = ["peer_memory", "peer_pool", "peer_variable"]
CORRECT = ["copy_between_devices", "managed_variable_is_one_for_all_devices"]


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(SOURCE, "-std=c++17", "-g", "-lineinfo", "-arch=sm_75")


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize("case", [*MISTAKES, *PEERS, *CORRECT])
def test_correct_twin_is_quiet(warpstep, program, case, seed):
    done = warpstep("check", "--devices", 2, "--seed", seed, "--", program, case)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize("case", MISTAKES)
def test_mistake_is_found(warpstep, program, tmp_path, case):
    kind, message, lines = sole_finding(warpstep, tmp_path, "--devices", 2, "--", program, case)
    assert kind == MISTAKES[case][0]
    assert MISTAKES[case][1] in message
    assert marked_line(SOURCE, case) in lines


@pytest.mark.parametrize("case", PEERS)
def test_other_devices_memory_faults(warpstep, program, tmp_path, case):
    done = warpstep("run", "--devices", 2, "--", program, case, "errs")
    assert (done.returncode, done.stdout) == (0, "")
    kind, message, lines = sole_finding(warpstep, tmp_path, "--devices", 2, "--", program, case)
    assert (kind, lines[0]) == ("out-of-bounds", marked_line(SOURCE, "in the kernel"))
    assert "no peer access" in message


@pytest.mark.parametrize("case", PEERS)
def test_capture_repeats_the_fault_on_other_devices_memory(warpstep, program, tmp_path, case):
    capture = tmp_path / "capture"
    first = warpstep("run", "--devices", 2, "--record", capture, "--", program, case, "errs")
    again = warpstep("run", capture)
    assert "no peer access" in again.stderr
    assert (again.returncode, again.stderr in first.stderr) == (1, True)


@pytest.mark.parametrize(
    ("setting", "seen"),
    [
        ("2,0", "2 0 "),
        ("1,7,0", "1 "),
        ("GPU-77617270-7374-6570-2d67-70752d000002", "2 "),
        ("", ""),
    ],
)
def test_visible_devices(warpstep, program, setting, seen):
    env = {"CUDA_VISIBLE_DEVICES": setting}
    done = warpstep("run", "--devices", 3, "--", program, "list_devices", env=env)
    assert done.stdout == seen
    assert ("leaves the program no device" in done.stderr) == (seen == "")


@pytest.mark.parametrize(
    "where", ["in_watchdog", "in_signal_handler", "after_polling", "in_callback"]
)
def test_exit_breaks_off_an_endless_kernel(warpstep, program, where):
    assert warpstep("run", "--", program, f"exit_{where}").returncode == 3
    assert warpstep("check", "--", program, f"exit_{where}").returncode in (3, 125)
