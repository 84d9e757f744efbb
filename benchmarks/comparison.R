# Six models with all fit statistics, as one would do it in R: the package GDINA gives the fits,
# SRMSR, M2, item-pair tests, accuracy and Wald tests. Arguments: responses, Q-matrix.
given <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace("GDINA", quietly = TRUE)) quit()
q <- read.csv(given[2], row.names = 1)
x <- read.csv(given[1])[, rownames(q)]
seconds <- system.time(for (model in c("GDINA", "DINA", "DINO", "ACDM", "LLM", "RRUM")) {
  fit <- GDINA::GDINA(x, q, model = model, verbose = 0)
  GDINA::modelfit(fit)
  GDINA::itemfit(fit)
  GDINA::CA(fit)
  if (model == "GDINA") GDINA::modelcomp(fit)
})[["elapsed"]]
cat(sprintf('\n{"seconds": %.4f}\n', seconds))
