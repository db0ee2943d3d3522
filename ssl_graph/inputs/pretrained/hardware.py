"""Where a pretrained model runs quickest."""

from typing import Any

import torch

from ssl_graph.inputs.pretrained.sharing import SHARE


def quickest_device() -> tuple[str, bool]:
    """And whether bfloat16 is quicker there."""
    if torch.cuda.is_available():
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return f"cuda:{SHARE.get().device % torch.cuda.device_count()}", has_bfloat16
    return ("mps", False) if torch.backends.mps.is_available() else ("cpu", cpu_has_bfloat16())


def cpu_has_bfloat16() -> bool:
    able: Any = getattr(torch.cpu, "get_capabilities", dict)()  # Older versions lack it.
    return bool(able.get("avx512_bf16") or able.get("amx_bf16"))
