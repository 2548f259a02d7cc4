# Writes sampling.csv, a simulated survey, and sampling.json, what R computes from it. Run it in this folder.
suppressMessages({library(survey); library(sandwich)})
options(survey.lonely.psu = "adjust")
set.seed(15)
n <- 400
unit <- sample(25, n, TRUE)  # two in each stratum, but the last is alone
d <- data.frame(stratum = (unit + 1) %/% 2, psu = unit %% 2 + 1, unit, w = round(rlnorm(n, 6, 0.5)),
                a = round(rnorm(n) + rnorm(25)[unit], 2), b = rbinom(n, 1, 0.3), set = sample(60, n, TRUE))
d$inside <- as.integer(runif(n) < 0.7 & unit != 3)  # a domain that one unit has no part in
risk <- 0.5 * d$a + 0.7 * d$b + 0.5 * rnorm(25)[unit]
d$y <- rbinom(n, 1, plogis(risk - 1.5))
d$size <- round(risk + rnorm(n, sd = 1 + d$b), 2)
d$time <- ceiling(10 * rexp(n, exp(risk / 2)))
write.csv(d, "sampling.csv", row.names = FALSE)

both <- function(fit, covariance = vcov(fit)) list(beta = coef(fit), covariance = covariance)
tight <- list(epsilon = 1e-14, maxit = 100)
surveyed <- function(design) list(
  binary = both(svyglm(y ~ a + b, design, family = quasibinomial, control = tight)),
  continuous = both(svyglm(size ~ a + b, design)),
  survival = both(svycoxph(Surv(time, y) ~ a + b, design)))
clustered <- function(fit) both(fit, vcovCL(fit, d$unit, type = "HC0"))
design <- svydesign(~psu, strata = ~stratum, weights = ~w, nest = TRUE, data = d)
cox <- coxph(Surv(time, y) ~ a + b, d, cluster = unit, eps = 1e-13, toler.chol = 1e-14)
within <- lm(size ~ a + b + factor(set), d[duplicated(d$set) | duplicated(d$set, fromLast = TRUE), ])
result <- list(
  survey = surveyed(design), domain = surveyed(subset(design, inside == 1)),
  weights = surveyed(svydesign(~1, weights = ~w, data = d)),
  clusters = list(binary = clustered(glm(y ~ a + b, binomial, d, control = tight)),
                  continuous = clustered(lm(size ~ a + b, d)), survival = both(cox, vcov(cox) * 25 / 24)),
  strata = list(binary = both(clogit(y ~ a + b + strata(set), d, method = "exact", eps = 1e-13, toler.chol = 1e-14)),
                continuous = list(beta = coef(within)[2:3], covariance = vcovHC(within, "HC2")[2:3, 2:3]),
                survival = both(coxph(Surv(time, y) ~ a + b + strata(set), d, eps = 1e-13, toler.chol = 1e-14))))
json <- function(v) {
  if (!is.list(v)) return(sprintf("[%s]", paste(sprintf("%.12g", v), collapse = ", ")))
  sprintf("{\n%s\n}", paste0('"', names(v), '": ', sapply(v, json), collapse = ",\n"))
}
writeLines(json(result), "sampling.json")
