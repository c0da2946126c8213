"""PyTorch with transformers and peft, training LoRA adapters in f32."""

from pathlib import Path

import numpy as np
import peft
import torch
from transformers import LlamaForCausalLM

from harness import Arrays, Contender
from peers import pytorch

VERSION = f"{pytorch.VERSION} with peft {peft.__version__}"


def set_up(folder: Path, threads: int, arrays: Arrays) -> Contender:
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    config = peft.LoraConfig(r=8, lora_alpha=16, target_modules="all-linear")
    model = peft.get_peft_model(
        LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32), config
    )
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    for name, weight in trained.items():
        module, found, _ = name.removeprefix("base_model.model.").partition(".lora_A")
        if found:
            weight.data.copy_(torch.from_numpy(arrays[f"{module}.weight.lora_A"]))
    optimizer = torch.optim.AdamW(trained.values(), 1e-3, fused=True)
    tokens, labels = (torch.from_numpy(arrays[name]) for name in ("tokens", "labels"))

    def step() -> float:
        scores = model(input_ids=tokens, use_cache=False).logits
        loss = torch.nn.functional.cross_entropy(scores.flatten(0, 1), labels.flatten())
        del scores
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return float(loss.detach())

    return Contender(step, {"losses": np.array([step() for _ in range(pytorch.CHECKED_STEPS)])})
