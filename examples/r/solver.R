# R's optim() as a solver for stepsweep; run `sweep -grid grid.toml`. It needs jsonlite.
input <- file("stdin", "r")

send_message <- function(...) {
  # By default, jsonlite would round x to 4 decimals.
  cat(jsonlite::toJSON(list(...), auto_unbox = TRUE, digits = I(17)), "\n", sep = "")
  flush(stdout())
}

read_message <- function() {
  line <- readLines(input, n = 1)
  if (length(line) == 0) quit(save = "no")
  jsonlite::parse_json(line)
}

request_values <- function(...) {
  send_message(...)
  lapply(read_message(), as.numeric)
}

repeat {
  start <- read_message()
  options <- modifyList(list(method = "bfgs", max_steps = 1000, memory = 5), start$options)
  result <- optim(
    as.numeric(start$x0),
    fn = function(x) request_values(x = x)$f,
    gr = function(x) request_values(x = x, gradient = TRUE, value = FALSE)$g,
    method = c(bfgs = "BFGS", lbfgs = "L-BFGS-B", cg = "CG")[[options$method]],
    control = list(maxit = options$max_steps, lmm = options$memory)
  )
  send_message(
    event = "end", x = result$par, converged = result$convergence == 0, message = result$message,
    outcome = if (result$convergence == 1) "max_steps"
  )
}
