# Seconds that the package GDINA takes to validate a Q-matrix, after its fit. Arguments: responses, Q-matrix.
given <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace("GDINA", quietly = TRUE)) quit()
q <- read.csv(given[2], row.names = 1)
fit <- GDINA::GDINA(read.csv(given[1])[, rownames(q)], q, verbose = 0)
best <- function(method) min(replicate(2, system.time(GDINA::Qval(fit, method = method))[["elapsed"]]))
cat(sprintf('\n{"pvaf": %.3f, "wald": %.3f}\n', best("PVAF"), best("wald")))
