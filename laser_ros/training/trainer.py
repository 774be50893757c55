"""The training loop, with checkpoints."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from laser_ros.errors import LaserRosError
from laser_ros.laser.model import Model
from laser_ros.laser.storage import read_tensors, write_tensors
from laser_ros.training import losses
from laser_ros.training.augmentation import augment
from laser_ros.training.batches import Batch, Batches
from laser_ros.training.recipe import Recipe

_REPORT_EVERY = 100


class Trainer:
    """Trains a model in place. It resumes from its checkpoint, if that exists."""

    def __init__(self, model: Model, recipe: Recipe, checkpoint: Path) -> None:
        self.model, self.step = model.train(), 0
        self._recipe, self._checkpoint = recipe, checkpoint
        self._cuda = model.device.type == "cuda"
        rates = {"backbone": recipe.backbone_learning_rate, "codebooks": recipe.learning_rate / 8}
        groups = [
            {"params": list(part.parameters()), "peak": rates.get(name, recipe.learning_rate)}
            for name, part in model.named_children()
        ]
        self._optimizer = torch.optim.AdamW(
            groups, betas=(0.9, 0.97), weight_decay=0.03, fused=self._cuda
        )
        self._augment, self._rendering_losses = augment, losses.rendering_losses
        if checkpoint.exists():
            self._resume()

    def compile(self) -> None:
        """Compile the costly parts, which needs Triton on a GPU."""
        for part in (*self.model.backbone.blocks, self.model.image_branch):
            part.compile(dynamic=False)
        self._augment = torch.compile(augment)
        self._rendering_losses = torch.compile(losses.rendering_losses)

    def run(self, examples: Path, workers: int) -> Iterator[dict[str, float]]:
        """Train to the recipe's last step. Each checkpoint yields the mean losses since the last."""
        torch.manual_seed(self._recipe.seed + self.step)
        torch.set_float32_matmul_precision("high" if self._cuda else "highest")
        batches = Batches(examples, self._recipe.batch, (self._recipe.seed, self.step))
        loader = iter(DataLoader(batches, None, num_workers=workers, pin_memory=self._cuda))
        recent = []
        while self.step < self._recipe.steps:
            batch = Batch(*(part.to(self.model.device, non_blocking=True) for part in next(loader)))
            recent.append(self._learn(batch))
            self.step += 1
            if self.step % _REPORT_EVERY == 0 or self.step == self._recipe.steps:
                means = torch.stack(recent).mean(dim=0).tolist()
                if not all(map(math.isfinite, means)):
                    raise LaserRosError(
                        f"Training diverged by step {self.step}: lower the learning rate."
                    )
                self._save()
                yield dict(zip(losses.WEIGHTS, means, strict=True))
                recent = []

    def _learn(self, batch: Batch) -> Tensor:
        model, codes = self.model, batch.codes.long()
        rate = max(1 / (self.step + 1), 5e-4)
        model.codebooks.count(codes[:, :-1], semantic=False, rate=rate)
        model.codebooks.count(codes[:, -1], semantic=True, rate=rate)
        pictures = self._augment(batch.pictures)
        with torch.autocast("cuda", torch.bfloat16, enabled=self._cuda):
            rings, depth = model(pictures, batch.views)
        parts = self._rendering_losses(model.codebooks, rings, codes, batch.negatives.long())
        parts["depth"] = losses.depth_loss(depth, batch.depth.float())

        self._optimizer.zero_grad()
        torch.stack(
            [weight * parts[name] for name, weight in losses.WEIGHTS.items()]
        ).sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        progress = (self.step + 0.5) / self._recipe.steps
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * min(progress / 0.03, 1, (1 - progress) / 0.6)
        self._optimizer.step()
        return torch.stack([parts[name].detach() for name in losses.WEIGHTS])

    def _save(self) -> None:
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
        metadata = {"step": str(self.step), "recipe": json.dumps(asdict(self._recipe))}
        write_tensors(self._checkpoint, tensors, metadata)

    def _resume(self) -> None:
        tensors, metadata = read_tensors(self._checkpoint)
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        self.model.load_state_dict(parts.pop("model"))
        state = {int(index): moments for index, moments in parts.items()}
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})
        self.step = int(metadata["step"])
