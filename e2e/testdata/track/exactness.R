# Runs optim() on random problems, logs its evaluations to optim.jsonl, and prints each run's true
# line searches as exactness.py does. Usage: exactness.R SEED COUNT
arguments <- as.integer(commandArgs(TRUE))
set.seed(arguments[1])
log <- file("optim.jsonl", "w")
format_json <- function(...) jsonlite::toJSON(list(...), auto_unbox = TRUE, digits = I(17))
losses <- list(
  list(function(r) sqrt(1 + r^2), function(r) r / sqrt(1 + r^2)),
  list(function(r) r^4, function(r) 4 * r^3),
  list(function(r) log1p(r^2), function(r) 2 * r / (1 + r^2)),
  list(function(r) 0.1 * r^2 + sin(2 * r), function(r) 0.2 * r + 2 * cos(2 * r))
)
for (index in seq_len(arguments[2])) {
  n <- sample(c(2, 3, 7, 20), 1)
  design <- matrix(rnorm((3 * n + 2) * n), ncol = n) %*% diag(10^runif(n, -1, 1))
  target <- rnorm(3 * n + 2)
  loss <- losses[[index %% 4 + 1]]
  x0 <- rnorm(n)
  for (method in c("BFGS", "CG", "L-BFGS-B")) {
    points <- list()
    # The number of evaluations at the end of each search. CG then computes a gradient. BFGS omits
    # that near the minimum, so its acceptance test is repeated here.
    lengths <- integer()
    origin <- NULL
    fn <- function(x) {
      f <- sum(loss[[1]](design %*% x - target))
      points[[length(points) + 1]] <<- x + 0
      if (method == "BFGS" && (is.null(origin) || f <= origin$f + 1e-4 * sum(origin$g * (x - origin$x)))) {
        origin <<- list(x = x + 0, f = f, g = origin$g)
        lengths <<- c(lengths, length(points))
      }
      writeLines(format_json(x = x, f = f), log)
      f
    }
    gr <- function(x) {
      g <- drop(crossprod(design, loss[[2]](design %*% x - target)))
      origin$g <<- g
      lengths <<- c(lengths, length(points))
      writeLines(format_json(x = x, g = g), log)
      g
    }
    trace <- capture.output(result <- optim(
      x0, fn, gr, method = method, control = list(maxit = 40, trace = if (method == "L-BFGS-B") 4 else 0)
    ))
    writeLines(format_json(event = "end", x = result$par, converged = result$convergence == 0), log)
    if (method == "L-BFGS-B") {
      counts <- as.integer(sub("LINE SEARCH (\\d+) .*", "\\1", grep("^LINE SEARCH", trace, value = TRUE))) + 1
      lengths <- cumsum(c(1, counts))
    }
    ends <- unique(c(lengths, length(points)))
    searches <- lapply(seq_along(ends)[-1], function(i) list(count = length(unique(points[(ends[i - 1] + 1):ends[i]]))))
    writeLines(format_json(label = paste("R", method), searches = searches))
  }
}
close(log)
