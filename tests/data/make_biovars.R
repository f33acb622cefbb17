# Rscript tests/data/make_biovars.R > tests/data/biovars.csv
set.seed(1)
n <- 12
season <- outer(runif(n, 0, 2 * pi), 2 * pi * (1:12) / 12, function(phase, at) cos(at - phase))
tmin <- round(runif(n, -10, 15) + runif(n, 1, 15) * season + rnorm(12 * n), 1)
tmax <- round(tmin + runif(12 * n, 3, 14), 1)
prec <- matrix(round(rexp(12 * n, 1 / 70)), n)
# Ties between quarters: no rain, even rain, a dry half year, and a dry turn of the year.
prec[1, ] <- 0
prec[2, ] <- 50
prec[3, 4:9] <- 0
prec[4, c(1:3, 10:12)] <- 0
tmin[5, ] <- 20
tmax[5, ] <- 30
colnames(tmin) <- paste0("tmin", 1:12)
colnames(tmax) <- paste0("tmax", 1:12)
colnames(prec) <- paste0("prec", 1:12)
write.csv(cbind(tmin, tmax, prec, dismo::biovars(prec, tmin, tmax)), row.names = FALSE)
