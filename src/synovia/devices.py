"""Choose the hardware and its precision, and describe it for the record."""

import platform

import torch


def choose_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def precision(device: torch.device, *, training: bool = False) -> torch.dtype:
    """bfloat16 on GPUs that have it, and float16 on older ones such as the paper's V100.

    A CPU trains in bfloat16 if it has the instructions. It always predicts in float32, so that a model gives
    the same answer on every laptop.
    """
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if training and torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, dtype=dtype, enabled=dtype != torch.float32)


def mixed_precision(device: torch.device, *, training: bool = False) -> torch.autocast:
    return autocast(device, precision(device, training=training))


def describe_hardware() -> dict[str, str | int | None]:
    return {
        "cpu": f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}",
        "cores": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
    }
