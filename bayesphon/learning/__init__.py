"""Learning experiments: learners are trained under a prior, and predict what people answered."""
