"""The one training loop, for any network that a ``Task`` describes."""

from synovia.training.folds import load_weights, train_fold
from synovia.training.loop import Task, Trainer, learning_rate_factor

__all__ = ["Task", "Trainer", "learning_rate_factor", "load_weights", "train_fold"]
