# One search by mclust at its defaults. Arguments: a CSV of scores, the most groups, and the models.
# Prints nothing if the package is missing.
given <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace("mclust", quietly = TRUE)) quit()
suppressMessages(library(mclust))
x <- read.csv(given[1], row.names = 1)
set.seed(1)
fit <- function() mclustBIC(x, G = 1:as.integer(given[2]), modelNames = given[-(1:2)], verbose = FALSE)
# A quick search is repeated and its best time kept, so that R's first-call costs do not count.
spent <- system.time(table <- fit())
if (spent[["elapsed"]] < 10) spent <- pmin(spent, system.time(fit()))
bics <- ifelse(is.na(table), "NaN", sprintf("%.4f", -table))
cat(sprintf(
  '\n{"seconds": %.4f, "cpu": %.4f, "bics": [%s]}\n', spent[["elapsed"]],
  spent[["user.self"]] + spent[["sys.self"]], paste(t(bics), collapse = ", ")
))
