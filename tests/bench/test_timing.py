from types import SimpleNamespace

import psutil
import pytest
import torch

from synovia.bench.timing import interleave, is_out_of_memory, seconds_and_bytes, within_free_memory

CPU = torch.device("cpu")


def test_calls_take_turns():
    order = []
    timings = interleave([lambda: order.append("a"), lambda: order.append("b")], 3, CPU)
    assert "".join(order) == "ababab"
    assert [len(each) for each in timings] == [3, 3]


def test_the_peak_is_what_is_held_at_once_and_leaves_out_what_was_there_before():
    earlier = torch.empty(9000, dtype=torch.uint8)

    def call():
        first, second = torch.empty_like(earlier[:1000]), torch.empty_like(earlier[:2000])
        del second
        return first, torch.empty_like(earlier[:1500])

    assert seconds_and_bytes(call, CPU)[1] == 1000 + 2000


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux is given a limit.")
def test_more_than_the_free_memory_is_refused_until_the_limit_is_lifted(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**28))
    with pytest.raises(RuntimeError) as refusal, within_free_memory(CPU):
        torch.empty(2**29, dtype=torch.uint8)
    assert is_out_of_memory(refusal.value)
    assert not is_out_of_memory(RuntimeError("The shapes differ."))
    assert torch.empty(2**29, dtype=torch.uint8).nbytes == 2**29
