"""The LogSumExp learners, and the kernel that they share."""
