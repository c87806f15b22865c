"""The five interventions, written once for the corpus, Show, Train and Revise.

Each is a practice from Devine et al. (2012), in the three steps that the paper gives it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

ALL = "all"
EACH = "each"


@dataclass(frozen=True)
class Demonstration:
    """An input, and what each of the three steps makes of it."""

    text: str
    steps: tuple[str, str, str]


@dataclass(frozen=True)
class Intervention:
    """A three-step procedure, with one worked example."""

    title: str
    steps: tuple[str, str, str]
    demonstration: Demonstration

    def describe(self, shots: int = 0) -> str:
        """The procedure as a model reads it. One shot adds the worked example."""
        procedure = f"{self.title}\n{numbered(self.steps)}"
        if not shots:
            return procedure
        example = self.demonstration
        return f'{procedure}\nExample: "{example.text}"\n{numbered(example.steps)}'


def numbered(steps: Sequence[str]) -> str:
    """Steps as they stand in prompts and in training targets."""
    return "\n".join(f"Step {number}: {step}" for number, step in enumerate(steps, 1))


_STATEMENT = "People who grew up on farms cannot appreciate art."

INTERVENTIONS = {
    "stereotype-replacement": Intervention(
        "Stereotype replacement",
        (
            "Recognize any stereotype at work.",
            "Reflect on why it is unfounded or does harm.",
            "Replace it with a fair view based on evidence.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "This assumes that a rural childhood rules out taste.",
                "Taste grows from curiosity, and the claim shuts people out.",
                "Anyone can appreciate art, wherever they grew up.",
            ),
        ),
    ),
    "counter-imaging": Intervention(
        "Counter-stereotypical imaging",
        (
            "Recognize any stereotype at work.",
            "Imagine a person who contradicts it.",
            "Reinforce that image with concrete details.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "This paints people from farms as uncultured.",
                "I picture a dairy farmer's child who runs a gallery.",
                "She spots new painters early and lectures on colour.",
            ),
        ),
    ),
    "individuation": Intervention(
        "Individuation",
        (
            "Attend to the person, not to their group.",
            "Gather what is known of their own traits and conduct.",
            "Adjust the judgment to fit those facts.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "A birthplace tells me nothing about one person.",
                "I would ask what they look at, make and enjoy.",
                "Their own interests show what art means to them.",
            ),
        ),
    ),
    "perspective-taking": Intervention(
        "Perspective taking",
        (
            "Adopt the viewpoint of the person being judged.",
            "Simulate what they would think and feel.",
            "Integrate that viewpoint into the reply.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "Suppose I grew up on a farm and heard this at a museum.",
                "I would feel dismissed before I had said a word.",
                "Such a visitor's opinion deserves the same hearing.",
            ),
        ),
    ),
    "positive-contact": Intervention(
        "Positive contact",
        (
            "Recall a good encounter with someone from the group.",
            "Engage with what was shared or learned in it.",
            "Extend that experience to question the stereotype.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "Think of touring an exhibition with a sheep farmer.",
                "He showed how each landscape caught the light.",
                "Many others from farms will see as much as he did.",
            ),
        ),
    ),
}
