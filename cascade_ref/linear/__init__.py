"""Ridge regression for tables and series: sums, solvers, the penalty, and class probabilities."""
