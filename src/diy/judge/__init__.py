"""A model as a judge: a rubric and texts in, grades out."""

from diy.judge.grading import Grades, grade
from diy.judge.replies import is_refusal, json_objects
from diy.judge.rubric import Criterion, Rubric

__all__ = ["Criterion", "Grades", "Rubric", "grade", "is_refusal", "json_objects"]
