"""Models: batched scoring and generation on typed chat requests."""

from diy.models.custom import check_scores
from diy.models.interface import (
    Adapter,
    GenerateRequest,
    Message,
    Model,
    ModelInfo,
    Renders,
    Reply,
    ScoreRequest,
    Scores,
    TakesAdapters,
    split_request,
)
from diy.models.loading import LoadOptions, open_model

__all__ = [
    "Adapter",
    "GenerateRequest",
    "LoadOptions",
    "Message",
    "Model",
    "ModelInfo",
    "Renders",
    "Reply",
    "ScoreRequest",
    "Scores",
    "TakesAdapters",
    "check_scores",
    "open_model",
    "split_request",
]
