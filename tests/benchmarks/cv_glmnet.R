# cv.glmnet fits. Arguments: a number of rows, then for each fit a file of doubles, by column (y,
# weight, inner fold, features). Inner fold 0 is held out. Prints two lines a fit, for lambda.1se
# and lambda.min: CPU seconds, the penalty and the predictions. With `converged` as the first
# argument, paths go on to the last penalty and are solved a thousand times as tightly.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
if (arguments[1] == "converged") {
  glmnet.control(fdev = 0, thresh = 1e-10, maxit = 1e8)
  arguments <- arguments[-1]
}
invisible(cv.glmnet(matrix(rnorm(200), 100), rep(0:1, 50), family = "binomial"))  # load everything
for (file in arguments[-1]) {
  table <- matrix(readBin(file, "double", file.size(file) / 8), as.integer(arguments[1]))
  train <- table[, 3] > 0
  x <- table[, -(1:3)]
  seconds <- system.time(fit <- suppressWarnings(cv.glmnet(
    x[train, ], table[train, 1], weights = table[train, 2], foldid = table[train, 3],
    family = "binomial", alpha = 0.5
  )))
  for (s in c(fit$lambda.1se, fit$lambda.min)) {
    prediction <- predict(fit, x[!train, ], s = s, type = "response")
    cat(format(c(seconds[1] + seconds[2], s, prediction), digits = 15), "\n")
  }
}
