# The rater model in JAGS, with Subskill's priors. Arguments: a ratings file (id, rater, task, then
# subscales scored 1 to 4), the iterations of warm-up, and those kept. Prints JSON.
if (!requireNamespace("rjags", quietly = TRUE)) quit()
arguments <- commandArgs(TRUE)
ratings <- read.csv(arguments[1])
y <- as.matrix(ratings[, -(1:3)])
code <- function(column) as.integer(factor(column))
data <- list(
  y = y, person = code(ratings$id), rater = code(ratings$rater), task = code(ratings$task),
  N = nrow(y), S = ncol(y), P = max(code(ratings$id)), R = max(code(ratings$rater)), zero = c(0, 0)
)

# The last rater takes up the sum, with its prior as a factor, so that an update of one rater
# visits the ratings of two. Centring all raters would visit every rating.
model <- "model {
  for (n in 1:N) { for (s in 1:S) {
    for (k in 1:3) {
      above[n, s, k] <- phi(steep[s, rater[n]] * (w[person[n], s, task[n]] - cut[s, k, task[n], rater[n]]))
    }
    y[n, s] ~ dcat(c(1 - above[n, s, 1], above[n, s, 1] - above[n, s, 2],
                     above[n, s, 2] - above[n, s, 3], above[n, s, 3]))
  } }
  for (i in 1:P) {
    g[i] ~ dnorm(0, 1)
    for (s in 1:S) {
      theta[i, s] ~ dnorm(loading[s] * g[i], 1 / (1 - loading[s]^2))
      for (t in 1:2) { w[i, s, t] ~ dnorm(theta[i, s], 1 / dependence[s]^2) }
    }
  }
  for (s in 1:S) {
    loading[s] ~ dunif(0, 0.98)
    dependence[s] ~ dnorm(0, 4) T(0, )
    slope[s] ~ dlnorm(0, 1)
    difficulty[s] ~ dnorm(0, 2)
    for (k in 1:3) { unsorted[s, k] ~ dnorm(0, 1 / 9) }
    threshold[s, 1:3] <- sort(unsorted[s, ])
    for (r in 1:R) {
      steep[s, r] <- slope[s] * discrimination[r]
      for (k in 1:3) { for (t in 1:2) {
        cut[s, k, t, r] <- threshold[s, k] + (3 - 2 * t) * difficulty[s] + severity[r]
      } }
    }
  }
  for (r in 1:(R - 1)) {
    b[r] ~ dnorm(0, 1)
    a[r] ~ dnorm(0, 1 / 0.09)
    severity[r] <- b[r]
    discrimination[r] <- exp(a[r])
  }
  severity[R] <- -sum(b)
  discrimination[R] <- exp(-sum(a))
  zero[1] ~ dnorm(sum(b), 1)
  zero[2] ~ dnorm(sum(a), 1 / 0.09)
}"
start <- list(
  unsorted = matrix(c(-2.2, -0.7, 0.8), data$S, 3, byrow = TRUE), loading = rep(0.8, data$S),
  dependence = rep(0.3, data$S), slope = rep(2, data$S),
  .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1
)
watched <- c("threshold", "slope", "loading", "dependence", "difficulty", "severity", "discrimination")
chain <- rjags::jags.model(
  textConnection(model), data, start, n.adapt = as.integer(arguments[2]), quiet = TRUE
)
time <- system.time(
  draws <- rjags::coda.samples(chain, watched, as.integer(arguments[3]), progress.bar = "none")[[1]]
)
listed <- function(values) paste(signif(values, 6), collapse = ",")
cat(sprintf(
  '{"seconds": %f, "cpu": %f, "coda_ess": %f, "names": ["%s"], "draws": [[%s]]}\n',
  time[["elapsed"]], time[["user.self"]] + time[["sys.self"]], min(coda::effectiveSize(draws)),
  paste(colnames(draws), collapse = '","'), paste(apply(draws, 1, listed), collapse = "],[")
))
