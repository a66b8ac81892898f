"""The readers of charts, tiers, grammars and word lists."""
