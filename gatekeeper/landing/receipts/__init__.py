"""Signed statements of why each move of a protected branch was allowed. See docs/receipts.md."""
