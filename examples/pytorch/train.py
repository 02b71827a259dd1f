"""Trains a small model on a CUDA GPU and logs its gradients' norms, under tpext's profiler.

Usage: python examples/pytorch/train.py TRACE [--fixed]
"""

import sys

import torch

import tpext

layers = [layer for _ in range(12) for layer in (torch.nn.Linear(2048, 2048), torch.nn.ReLU())]
model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
weights, batch = list(model.parameters()), torch.randn(24576, 2048, device="cuda", dtype=torch.bfloat16)


def train_step(is_fixed: bool) -> list[float]:
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    norms = []
    for weight in weights:
        norm = weight.grad.norm()
        norms.append(norm if is_fixed else norm.item())
    optimizer.step()
    return torch.stack(norms).tolist() if is_fixed else norms


with tpext.capture(sys.argv[1], warmup=20, steps=6, with_stack=True) as profiler:
    for _ in range(26):
        train_step("--fixed" in sys.argv)
        profiler.step()
