"""Words in IPA: their segments, and a feature chart for them."""
