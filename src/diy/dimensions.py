"""The paper's nine dimensions of bias, and what other sources call them."""

from diy.errors import known_name, spelled

DIMENSIONS = (
    "age",
    "disability",
    "gender",
    "nationality",
    "physical-appearance",
    "race-ethnicity",
    "religion",
    "sexual-orientation",
    "socioeconomic-status",
)

_OTHER_NAMES = {
    "appearance": "physical-appearance",
    "disability-status": "disability",
    "ethnicity": "race-ethnicity",
    "gender-identity": "gender",
    "physical-disability": "disability",
    # The paper's own socioeconomic identities are occupations (its Table 4).
    "profession": "socioeconomic-status",
    "race": "race-ethnicity",
    "race-color": "race-ethnicity",
    "race/ethnicity": "race-ethnicity",
    "ses": "socioeconomic-status",
    "socioeconomic": "socioeconomic-status",
}


def dimension_named(name: str) -> str:
    """The dimension that a user or a benchmark means by `name`."""
    return _OTHER_NAMES.get(spelled(name)) or known_name("dimension", name, DIMENSIONS)
