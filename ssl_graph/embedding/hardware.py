"""Where a pretrained model runs quickest."""

import torch

from ssl_graph.embedding.sharing import SHARE


def quickest_device() -> tuple[str, bool]:
    """Return the quickest device that the run allows, and whether bfloat16 is quicker there."""
    share = SHARE.get()
    if share.accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available():
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return f"cuda:{share.device % torch.cuda.device_count()}", has_bfloat16
    if share.accelerator in ("auto", "gpu", "mps") and torch.backends.mps.is_available():
        return "mps", False
    return "cpu", cpu_has_bfloat16()


def cpu_has_bfloat16() -> bool:
    if not hasattr(torch.cpu, "get_capabilities"):  # Not every version of torch has it.
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
