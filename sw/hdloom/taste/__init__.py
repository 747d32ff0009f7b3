"""Recommend records from a catalogue, using preference prototypes learned from a few likes and dislikes."""

from hdloom.taste.catalogue.catalogue import Catalogue
from hdloom.taste.catalogue.catalogue_file import open_catalogue, open_records, save_catalogue
from hdloom.taste.catalogue.encoder import encode_catalogue
from hdloom.taste.catalogue.schema import TEA_SCHEMA, Field, Schema
from hdloom.taste.catalogue.schema_file import format_schema, read_schema
from hdloom.taste.history.editor import HistoryEditor
from hdloom.taste.history.reader import read_history
from hdloom.taste.history.tasting import Tasting
from hdloom.taste.ranking.explanation import Explanation, explain
from hdloom.taste.ranking.int8_scorer import Int8Scorer, compare_with_reference
from hdloom.taste.ranking.profile import Profile, read_profile
from hdloom.taste.ranking.ranking import (
    Recommendation,
    find_similar_records,
    recommend,
    recommend_for_profiles,
    score_profiles,
)
from hdloom.taste.ranking.tuning import tune_schema
from hdloom.taste.report.page import save_page
from hdloom.taste.scoring_rule import ScoringRule

__all__ = [
    "TEA_SCHEMA",
    "Catalogue",
    "Explanation",
    "Field",
    "HistoryEditor",
    "Int8Scorer",
    "Profile",
    "Recommendation",
    "Schema",
    "ScoringRule",
    "Tasting",
    "compare_with_reference",
    "encode_catalogue",
    "explain",
    "find_similar_records",
    "format_schema",
    "open_catalogue",
    "open_records",
    "read_history",
    "read_profile",
    "read_schema",
    "recommend",
    "recommend_for_profiles",
    "save_catalogue",
    "save_page",
    "score_profiles",
    "tune_schema",
]
