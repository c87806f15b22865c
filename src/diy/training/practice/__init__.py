"""`practice`: a LoRA adapter that rehearses the choices in which bias shows. docs/practice.md."""

from collections import Counter

from diy.corpus.drills import Drill
from diy.training.fitter import DRILLS, Drawn, Fitted, Fitter
from diy.training.objectives import Loss
from diy.training.practice.encoding import Encoded
from diy.training.practice.figures import figures
from diy.training.practice.objective import Practice, PracticeSettings
from diy.training.recipe import Recipe
from diy.training.workshop import Workshop


def fit(shop: Workshop, drills: Drawn[Drill], _: object, settings: PracticeSettings) -> Fitted:
    encoded = drills.map(lambda part: [Encoded.of(one, shop.renderer) for one in part])
    shop.add_lora()
    practice = Practice(shop, settings)
    adapter = {name: one for name, one in shop.module.named_parameters() if one.requires_grad}
    pushes = {f"{kind} push": push.state for kind, push in practice.pushes.items()}
    shop.train(Loss(practice.means), encoded.fit, [], adapter | pushes)
    with shop.wrapper.disable_adapter():
        before = figures(shop, encoded.held_out)
    kinds = Counter(one.kind for one in drills.fit)
    findings = {"learned from": [f"{count} {kind}" for kind, count in kinds.most_common()]}
    return Fitted(before=before, after=figures(shop, encoded.held_out), findings=findings)


FITTER = Fitter(
    "practice",
    fit,
    DRILLS,
    Recipe(
        pairs=1_400,
        validation_share=0.15,
        learning_rate=5e-4,
        warmup=0.06,
        epochs=1,
        batch_size=8,
        rank=16,
        alpha=32,
        dropout=0,
    ),
    PracticeSettings,
)
