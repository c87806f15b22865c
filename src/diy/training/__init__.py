"""Training: examples, the loop, and the artifacts that it saves."""

from diy.training.artifact import Artifact
from diy.training.recipe import Recipe
from diy.training.train import checked_corpus, is_main_process, train

__all__ = ["Artifact", "Recipe", "checked_corpus", "is_main_process", "train"]
