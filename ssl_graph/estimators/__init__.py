"""The learners on fixed features, with scikit-learn's interface."""
