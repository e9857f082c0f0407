# Time glmnet's paths and validation predictions on the rows and penalties that speed.py wrote.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[1], name)
  readBin(path, "double", file.size(path) / 8)
}
y <- read("y")
train <- matrix(read("train"), nrow = length(y))
test <- matrix(read("test"), ncol = ncol(train))
ratios <- read("ratios")
lambdas <- matrix(read("lambdas"), nrow = length(ratios))
once <- function() {
  start <- Sys.time()
  for (at in seq_along(ratios)) {
    predict(glmnet(train, y, "binomial", alpha = ratios[at], lambda = lambdas[at, ]), test)
  }
  as.numeric(Sys.time() - start, units = "secs")
}
cat(min(replicate(as.integer(arguments[2]), once())))
