"""Hayes and White (2013): do speakers obey the unnatural constraints of their lexicon?"""
