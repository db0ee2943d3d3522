"""`AutoClassifier`: a blend of a few strong learners, weighted by the evidence for each."""
