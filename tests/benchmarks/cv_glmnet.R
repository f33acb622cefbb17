# One cv.glmnet fit. Arguments: a file of doubles, by column (y, weight, inner fold, features), and
# its number of rows. Inner fold 0 is held out. Prints CPU seconds, lambda.1se and the predictions.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
table <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.integer(arguments[2]))
train <- table[, 3] > 0
x <- table[, -(1:3)]
invisible(cv.glmnet(matrix(rnorm(200), 100), rep(0:1, 50), family = "binomial"))  # load everything
seconds <- system.time(fit <- suppressWarnings(cv.glmnet(
  x[train, ], table[train, 1], weights = table[train, 2], foldid = table[train, 3],
  family = "binomial", alpha = 0.5
)))
cat(format(c(seconds[1] + seconds[2], fit$lambda.1se, predict(fit, x[!train, ], type = "response")), digits = 15))
