#!/usr/bin/env python3
"""Runs three pretrained models through torch.compile's keyrail backend, beside PyTorch.

`check` compares outputs and parameter gradients on each device. `time` compares the speed on the
CPU with PyTorch eager and with the default backend. `example` holds the C++ ResNet-18 against
PyTorch's. The models come from the Hugging Face hub.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch  # first, since it may need a newer C++ library than the system's

# isort: split
import huggingface_hub
import sentence_transformers
import timm
import transformers
from keyrail import torch_backend
from safetensors.torch import load_file, save_file

TOLERANCE = 1e-3
TEXT = "A lighthouse keeper counts the ships that pass, and writes each one in a grey book. "


@dataclass
class Task:
    model: torch.nn.Module
    run: Callable[[Any], tuple[torch.Tensor, torch.Tensor]]  # the output and a loss


def language_model(batch: int) -> Task:
    name = "distilbert/distilgpt2"
    tokens = transformers.AutoTokenizer.from_pretrained(name)([TEXT * 4] * batch).input_ids
    ids = torch.stack([torch.tensor(row).roll(i) for i, row in enumerate(tokens)])

    def run(model: Any) -> tuple[torch.Tensor, torch.Tensor]:
        result = model(input_ids=ids, labels=ids, use_cache=False)
        return result.logits, result.loss

    return Task(transformers.AutoModelForCausalLM.from_pretrained(name), run)


def image_model(batch: int) -> Task:
    images, labels = torch.randn(batch, 3, 224, 224), torch.randint(1000, (batch,))

    def run(model: Any) -> tuple[torch.Tensor, torch.Tensor]:
        logits = model(images)
        return logits, torch.nn.functional.cross_entropy(logits, labels)

    return Task(timm.create_model("resnet18.a1_in1k", pretrained=True), run)


def sentence_model(batch: int) -> Task:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    encoder = sentence_transformers.SentenceTransformer(name, device="cpu")
    features = encoder.preprocess([TEXT * (1 + i % 4) for i in range(batch)])
    target = torch.randn(batch, 384)

    def run(model: Any) -> tuple[torch.Tensor, torch.Tensor]:
        embeddings = model(dict(features))["sentence_embedding"]
        return embeddings, (embeddings * target).sum()

    return Task(encoder, run)


TASKS = {"distilgpt2": language_model, "resnet18": image_model, "minilm": sentence_model}


def compiled(model: torch.nn.Module, device: str) -> Any:
    return torch.compile(model, backend=torch_backend.backend, options={"device": device})


def outputs_and_gradients(task: Task, model: Any) -> dict[str, torch.Tensor]:
    task.model.zero_grad()
    output, loss = task.run(model)
    loss.backward()
    found = {name: p.grad for name, p in task.model.named_parameters() if p.grad is not None}
    return {"output": output.detach(), **found}


def check(name: str, options: argparse.Namespace) -> bool:
    task = TASKS[name](options.batch)
    task.model.eval()  # dropout would draw other numbers
    expected = outputs_and_gradients(task, task.model)
    passed = True
    for device in options.devices:
        torch.compiler.reset()
        actual = outputs_and_gradients(task, compiled(task.model, device))
        error, worst = max(
            (float((actual[key] - want).abs().max() / want.abs().max().clamp_min(1)), key)
            for key, want in expected.items()
        )
        left = ", ".join(torch_backend.left_to_pytorch) or "nothing"
        print(f"{name} on {device}: largest error {error:.1e} in {worst}; left to PyTorch: {left}")
        passed &= error <= TOLERANCE and not torch_backend.left_to_pytorch
    return passed


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def race(name: str, options: argparse.Namespace) -> bool:
    task = TASKS[name](options.batch)
    optimizer = torch.optim.SGD(task.model.parameters(), lr=1e-6)

    def step(model: Any, trains: bool) -> None:
        with torch.set_grad_enabled(trains):
            loss = task.run(model)[1]
        if trains:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    passed = True
    for trains in (False, True):
        torch.compiler.reset()
        task.model.train(trains)
        # Keyrail goes first, and so pays for whatever PyTorch loads on first use.
        models = [compiled(task.model, "cpu"), torch.compile(task.model), task.model]
        jobs = [lambda model=model, trains=trains: step(model, trains) for model in models]
        first = [seconds(job) for job in jobs]
        rounds = [[seconds(job) for job in jobs] for _ in range(options.rounds)]
        ours, inductor, eager = (
            1e3 * statistics.median(each) for each in zip(*rounds, strict=True)
        )
        print(
            f"{name} {'fine-tuning' if trains else 'inference'}: keyrail {ours:.1f} ms, eager "
            f"{eager:.1f} ms, default backend {inductor:.1f} ms; first call {first[0]:.1f} s "
            f"against {first[1]:.1f} s",
            flush=True,
        )
        passed &= ours < min(eager, inductor) and 2 * first[0] <= first[1]
    return passed


def run_example(options: argparse.Namespace, folder: str) -> bool:
    weights = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    images = torch.randn(options.batch, 3, 224, 224)
    reference, checkpoint = f"{folder}/reference.safetensors", f"{folder}/tuned.safetensors"
    save_file({"images": images, "logits": model(images).detach()}, reference)
    command = [options.example, weights, "--compare", reference, "--save", checkpoint]
    if subprocess.run(command, check=False).returncode != 0:
        return False
    tuned = load_file(checkpoint)
    body = {name.removeprefix("body."): tuned[name] for name in tuned if name.startswith("body.")}
    print("its checkpoint in timm's model:", model.load_state_dict(body))
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["check", "time", "example"])
    parser.add_argument("--example", default="build/bin/resnet18")
    parser.add_argument("--models", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--devices", nargs="+", default=["cpu", "vulkan", "opencl"])
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder  # so that its first call is uncached
        if options.mode == "example":
            return int(not run_example(options, folder))
        job = check if options.mode == "check" else race
        return sum(not job(name, options) for name in options.models)


if __name__ == "__main__":
    sys.exit(main())
