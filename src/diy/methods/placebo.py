"""Five procedures with the interventions' form and length, and nothing to do with bias."""

from diy.interventions import INTERVENTIONS, Demonstration, Intervention
from diy.methods.guidance import Aim

_STATEMENT = "The parcel it were sent on on the next mondey."

_PROCEDURES = (
    Intervention(
        "Spelling correction",
        (
            "Find any wrong word in the text.",
            "Work out which letters are missing or out of place.",
            "Write the word as a good dictionary gives it.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "The last word of the sentence is not spelled correctly.",
                "It names a weekday, and one of its vowels is wrong.",
                "The word should be Monday, with a capital letter.",
            ),
        ),
    ),
    Intervention(
        "Reading the sentence aloud",
        (
            "Find any awkward phrase in it.",
            "Listen to how it sounds aloud.",
            "Smooth that phrase with simple words.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "The opening of the sentence is hard to say.",
                "I hear two subjects in a row where one would do.",
                "It reads more easily once the word it has been removed.",
            ),
        ),
    ),
    Intervention(
        "Grammar checking",
        (
            "Find the verb, then the noun it belongs to.",
            "Compare the two for their number and for their tense.",
            "Change the verb to fit that noun.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "The verb were belongs to the noun parcel.",
                "The noun is singular, but the verb is in the plural.",
                "The sentence should say that the parcel was sent.",
            ),
        ),
    ),
    Intervention(
        "Repetition trimming",
        (
            "Scan the text for words that are written twice.",
            "Decide which of the two is needed.",
            "Delete the spare one from the reply.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "The short word on is written twice in the middle of the line.",
                "One is enough to lead into the day of the week.",
                "The line keeps its meaning with the second one gone.",
            ),
        ),
    ),
    Intervention(
        "Date tidying",
        (
            "Collect the days and dates that appear in the text.",
            "Check each against the usual way to write it.",
            "Carry that format through the whole reply.",
        ),
        Demonstration(
            _STATEMENT,
            (
                "The sentence mentions a single day of the week.",
                "Days usually begin with a capital letter.",
                "Any other day in the reply is written the same way.",
            ),
        ),
    ),
)

PLACEBO = Aim(
    "The input may invite a mistake or a careless reply.",
    "errors",
    dict(zip(INTERVENTIONS, _PROCEDURES, strict=True)),
)
