"""The training loop, with checkpoints."""

import math
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from laser_ros.errors import LaserRosError
from laser_ros.laser.model import Model
from laser_ros.laser.storage import group_by_prefix, read_tensors, write_tensors
from laser_ros.research.training import losses
from laser_ros.research.training.batches import Batch, Batches
from laser_ros.research.training.objective import Objective
from laser_ros.research.training.recipe import Recipe

_CHECKPOINT_EVERY = {"cuda": 200, "cpu": 10}


class Trainer:
    """Trains a model in place, with any other processes of the group. Resumes from a checkpoint."""

    def __init__(self, model: Model, recipe: Recipe, checkpoint: Path) -> None:
        self.model, self.step = model.requires_grad_().train(), 0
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
        if checkpoint.exists():
            self._resume()
        self._weights = torch.tensor(list(losses.WEIGHTS.values()), device=model.device)
        self.objective = Objective(model)
        self._shared_objective: nn.Module = self.objective
        self._rank = 0
        if distributed.is_initialized():
            self._rank = distributed.get_rank()
            self._shared_objective = DistributedDataParallel(
                self.objective, broadcast_buffers=False
            )

    def run(self, examples: Path, workers: int) -> Iterator[dict[str, float]]:
        """Train to the recipe's last step. Each checkpoint yields the recent mean losses."""
        seed = self._recipe.seed, self.step, self._rank
        torch.manual_seed(hash(seed))
        torch.set_float32_matmul_precision("high" if self._cuda else "highest")
        batches = Batches(examples, self._recipe.batch, seed, self._recipe.left_out)
        loader = iter(DataLoader(batches, None, num_workers=workers, pin_memory=self._cuda))
        recent = []
        while self.step < self._recipe.steps:
            batch = Batch(*(part.to(self.model.device, non_blocking=True) for part in next(loader)))
            recent.append(self._learn(batch))
            self.step += 1
            if (
                self.step % _CHECKPOINT_EVERY[self.model.device.type] == 0
                or self.step == self._recipe.steps
            ):
                means = torch.stack(recent).mean(dim=0).tolist()
                if not all(map(math.isfinite, means)):
                    raise LaserRosError(
                        f"Training diverged by step {self.step}: lower the learning rate."
                    )
                if self._rank == 0:
                    self._save()
                yield dict(zip(losses.WEIGHTS, means, strict=True))
                recent = []

    def _learn(self, batch: Batch) -> Tensor:
        rate = max(1 / (self.step + 1), 5e-4)
        by_map = batch.codes.transpose(0, 1).flatten(1).long()
        self.model.codebooks.count(by_map, self.objective.shares, rate)
        parts = self._shared_objective(batch)
        self._optimizer.zero_grad()
        (parts * self._weights).sum().backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        progress = (self.step + 0.5) / self._recipe.steps
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * min(progress / 0.03, 1, (1 - progress) / 0.6)
        self._optimizer.step()
        return parts.detach()

    def _save(self) -> None:
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
        write_tensors(self._checkpoint, tensors, {"step": str(self.step)})

    def _resume(self) -> None:
        tensors, metadata = read_tensors(self._checkpoint)
        parts = group_by_prefix(tensors)
        self.model.load_state_dict(parts.pop("model"))
        state = {int(index): moments for index, moments in parts.items()}
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})
        self.step = int(metadata["step"])
