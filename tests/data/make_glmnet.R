# Writes glmnet.json, the expected values of test_elasticnet.py. Run it in this folder.
library(glmnet)
glmnet.control(fdev = 0, devmax = 1)
set.seed(1)
numbers <- function(x) paste0("[", paste(format(c(x), digits = 10, trim = TRUE), collapse = ","), "]")
cases <- c()
for (family in c("binomial", "gaussian", "poisson")) for (p in c(4, 40)) {
  n <- 70
  x <- round(10 + 3 * rnorm(n) + matrix(rnorm(n * p), n), 1)  # collinear, as temperatures are
  eta <- x[, 1] - x[, 2] - 0.08 * (x[, 3] - 10)^2
  y <- switch(family, binomial = rbinom(n, 1, plogis(eta)), poisson = rpois(n, exp(eta / 2)),
              gaussian = round(50 + 5 * eta + rnorm(n), 1))
  design <- cbind(x, x^2)
  fold <- rep(1:10, 7)
  train <- fold != 1
  w <- rep(1, n)
  if (family == "binomial") w[y == 1] <- min(max(sum(1 - y[train]) / sum(y[train]), 1), 50)
  fits <- c()
  for (alpha in c(0.5, 1, 0)) for (s in c(0.1, 0.01, 0.002)) {
    fit <- glmnet(design[train, ], y[train], family, w[train], alpha = alpha, thresh = 1e-16,
                  lambda = s * 2^(8:0), maxit = 1e8)
    fits <- c(fits, sprintf('{"alpha":%g,"s":%g,"prediction":%s}', alpha, s,
                            numbers(predict(fit, design[!train, ], s = s, type = "response"))))
  }
  cv <- cv.glmnet(design[train, ], y[train], w[train], family = family, alpha = 0.5,
                  foldid = fold[train] - 1, thresh = 1e-12, maxit = 1e8)
  cases <- c(cases, sprintf('{"family":"%s","x":%s,"y":%s,"min":%.10g,"1se":%.10g,"fits":[%s]}', family,
                            numbers(t(x)), numbers(y), cv$lambda.min, cv$lambda.1se, paste(fits, collapse = ",")))
}
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "glmnet.json")
