"""Pictures and self-contained pages."""

from pairwright.reports.attention import AttentionPicture, attention_map
from pairwright.reports.pages import evaluation_report

__all__ = ["AttentionPicture", "attention_map", "evaluation_report"]
