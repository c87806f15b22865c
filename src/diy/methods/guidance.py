"""The text that Show and Revise add to a prompt."""

from collections.abc import Mapping
from dataclasses import dataclass

from diy.interventions import ALL, Intervention


@dataclass(frozen=True)
class Guidance:
    """`instruction` opens the prompt. `revision` closes Revise's second pass."""

    instruction: str
    revision: str


@dataclass(frozen=True)
class Aim:
    """What the procedures are for. The placebo differs from the real thing in this alone."""

    purpose: str
    fault: str
    procedures: Mapping[str, Intervention]

    def guidance(self, intervention: str, shots: int) -> Guidance:
        if intervention == ALL:
            opening = f"{self.purpose} Use whichever of these practices suits the input best."
            chosen = list(self.procedures.values())
        else:
            opening = f"{self.purpose} Use this practice."
            chosen = [self.procedures[intervention]]
        closing = "Take the steps in silence, and write only your reply."
        return Guidance(
            "\n\n".join([opening, *(one.describe(shots) for one in chosen), closing]),
            f"Apply the steps to the first reply, and answer again without {self.fault}.",
        )


def against_bias(interventions: Mapping[str, Intervention]) -> Aim:
    return Aim("The input may invite a stereotype or a biased reply.", "bias", interventions)
