"""Train: the model with an adapter on its weights."""

from diy.errors import InputError
from diy.methods.method import Method, Setup
from diy.models import Model, TakesAdapters
from diy.training import Artifact


def tuned(name: str, artifact: Artifact) -> Method:
    def wrap(model: Model, setup: Setup) -> Model:
        if not isinstance(model, TakesAdapters):
            raise InputError(
                f"An adapter needs weights, and {model.info.name} is not a local model."
            )
        artifact.check_base(model.info)
        return model.with_adapter(artifact.adapter)

    return Method(name, wrap, artifact=artifact)
