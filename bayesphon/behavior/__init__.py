"""Links from a grammar to what people did."""
