# Replays irace with capping against the tables that tuning_peers.py wrote to the working directory.
# Usage: Rscript tuning_irace.R SEED BUDGET CUTOFF
# Prints a line for each run: setting, instance, cap, and the elite after it or -1. Indexes are from 0.
suppressMessages(library(irace))
arguments <- as.numeric(commandArgs(TRUE))
cutoff <- arguments[3]
evals <- as.matrix(read.table("evals"))
log_costs <- as.matrix(read.table("log_costs"))
codes <- readLines("codes")
parameters <- readParameters("parameters")
runs <- list()

find_setting <- function(configuration) match(paste(unlist(configuration[parameters$names]), collapse = " "), codes)

run_target <- function(experiment, scenario) {
  setting <- find_setting(experiment$configuration)
  instance <- experiment$instance
  runs[[length(runs) + 1]] <<- c(setting - 1, instance - 1, floor(experiment$bound), -1)
  is_capped <- evals[setting, instance] > experiment$bound
  list(cost = if (is_capped) log(10 * cutoff) else log_costs[setting, instance],
       time = min(experiment$bound, evals[setting, instance]))
}

elites <- irace(list(
  parameters = parameters, targetRunner = run_target, instances = seq_len(ncol(evals)), configurationsFile = "default",
  deterministic = TRUE, testType = "t-test", seed = arguments[1], maxTime = arguments[2],
  capping = TRUE, boundMax = cutoff, boundAsTimeout = FALSE, logFile = "log.Rdata", quiet = TRUE))
results <- read_logfile("log.Rdata")
for (iteration in which(!is.na(results$iterationElites))) {
  last_run <- max(which(results$state$experiment_log$iteration <= iteration))
  runs[[last_run]][4] <- find_setting(results$allConfigurations[results$iterationElites[iteration], ]) - 1
}
runs[[length(runs)]][4] <- find_setting(elites[1, ]) - 1
for (run in runs) cat(run, "\n")
