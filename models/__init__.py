"""The hypotheses of the two papers, as short code on the public API. Copy them for your own."""
