# One fit by TAM or lme4 at its defaults. Arguments: marginal or lltm; scores; features.
# Prints nothing if the package is missing.
given <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace(if (given[1] == "lltm") "lme4" else "TAM", quietly = TRUE)) quit()
x <- read.csv(given[2])
features <- read.csv(given[3], row.names = 1)
if (given[1] == "lltm") {
  cells <- which(!is.na(x), arr.ind = TRUE)
  long <- data.frame(
    y = as.matrix(x)[cells], person = factor(cells[, 1]), item = factor(cells[, 2]),
    features[names(x)[cells[, 2]], ], row.names = NULL
  )
}
fit <- switch(given[1],
  marginal = function() {
    model <- TAM::tam.mml(x, verbose = FALSE)
    alone <- proc.time()
    TAM::tam.wle(model, progress = FALSE)
    TAM::msq.itemfit(model)
    list(values = model$xsi$xsi, se = model$xsi$se.xsi, fitted = alone)
  },
  lltm = function() {
    terms <- c(names(features), "(1 | person)", "(1 | item)")
    model <- lme4::glmer(reformulate(terms, "y"), long, binomial)
    list(values = lme4::fixef(model), se = sqrt(diag(as.matrix(vcov(model)))), fitted = proc.time())
  }
)
once <- function() {
  began <- proc.time()
  found <- fit()
  spent <- rbind(found$fitted - began, proc.time() - began)
  c(found, list(wall = spent[, 3], cpu = spent[, 1] + spent[, 2]))
}
# A quick fit is repeated and its best time kept, so that R's first-call costs do not count.
best <- once()
if (best$cpu[2] < 20) {
  again <- once()
  if (again$cpu[2] < best$cpu[2]) best <- again
}
numbers <- function(name) sprintf('"%s": [%s]', name, toString(sprintf("%.6f", best[[name]])))
cat("\n{", toString(sapply(c("values", "se", "wall", "cpu"), numbers)), "}\n", sep = "")
