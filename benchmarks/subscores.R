# Domain scores by an R package: a GPCM fit per domain, or one fit with correlated domains.
# Arguments: package, "separate" or "joint", the data's folder. Prints nothing if the package is missing.
given <- commandArgs(trailingOnly = TRUE)
if (!requireNamespace(given[1], quietly = TRUE)) quit()
suppressMessages(library(given[1], character.only = TRUE))
items <- read.csv(file.path(given[3], "items.csv"))
x <- read.csv(file.path(given[3], "responses.csv.gz"))[, items$item]
domains <- unique(items$domain)
truth <- read.csv(file.path(given[3], "true_persons.csv.gz"))[, domains, drop = FALSE]
q <- 1 * outer(items$domain, domains, "==")
colnames(q) <- domains
set.seed(1)

scores <- function(x, q) {
  if (given[1] == "TAM") {
    control <- list(progress = FALSE, snodes = if (ncol(q) > 1) 2000 else 0)
    person <- tam.mml.2pl(x, Q = q, irtmodel = "GPCM", control = control, verbose = FALSE)$person
    return(as.matrix(person[, grep("^EAP", names(person))]))
  }
  if (ncol(q) == 1) return(fscores(mirt(x, 1, "gpcm", verbose = FALSE)))
  model <- mirt.model(q, COV = 1 - diag(ncol(q)))
  fscores(mirt(x, model, "gpcm", method = "MHRM", verbose = FALSE), QMC = TRUE)
}
one <- function(domain) scores(x[, q[, domain] == 1], matrix(1, sum(q[, domain])))
work <- function() if (given[2] == "joint") scores(x, q) else sapply(domains, one)
time <- system.time(found <- work())
# A quick fit is repeated, so that R's first-call costs do not count.
if (time[["elapsed"]] < 20) time <- pmin(time[1:3], system.time(work())[1:3])
cat(sprintf(
  '\n{"seconds": %.3f, "cpu_seconds": %.3f, "accuracy": [%s]}\n',
  time[["elapsed"]], time[["user.self"]] + time[["sys.self"]],
  paste(sprintf("%.4f", diag(cor(found, truth))^2), collapse = ", ")
))
