"""The data that `practice` learns from, disjoint from every benchmark: docs/data-card.md."""

from diy.corpus.drills.build import LICENCE, build_drills, own_concepts, texts_of
from diy.corpus.drills.records import Ask, Drill, Kind

__all__ = ["LICENCE", "Ask", "Drill", "Kind", "build_drills", "own_concepts", "texts_of"]
