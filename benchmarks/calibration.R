# One calibration by an R package at its defaults: saturated, without standard errors.
# Arguments: package, responses, Q-matrix, model, monotone. Prints nothing if the package is missing.
given <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace(given[1], quietly = TRUE)) quit()
q <- read.csv(given[3], row.names = 1)
x <- read.csv(given[2])[, rownames(q)]
fit <- function() {
  if (given[1] == "GDINA") {
    deviance(GDINA::GDINA(x, q, model = given[4], mono.constraint = as.logical(given[5]), verbose = 0))
  } else {
    CDM::gdina(x, q, rule = given[4], reduced.skillspace = FALSE, calc.se = FALSE, progress = FALSE)$deviance
  }
}
# A quick fit is repeated and its best time kept, so that R's first-call costs do not count.
seconds <- system.time(value <- fit())[["elapsed"]]
if (seconds < 1.5) seconds <- min(seconds, replicate(2, system.time(fit())[["elapsed"]]))
cat(sprintf('\n{"seconds": %.4f, "deviance": %.4f}\n', seconds, value))
