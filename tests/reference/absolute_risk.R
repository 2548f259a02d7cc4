# Writes absolute_risk.json from survival.csv. Run it in this folder.
library(survival)
d <- read.csv("survival.csv")
d$id <- seq_len(nrow(d))
d$time <- d$time - d$id / 1000  # no ties
d$eta <- drop(as.matrix(d[c("a", "b", "c")]) %*% coef(coxph(Surv(entry, time, y) ~ a + b + c, d)))
people <- d[1:12, ]
horizon <- 6

# Both hazards on the one linear predictor, from each person's own entry.
both <- coxph(Surv(entry, time, factor(status)) ~ eta, d, id = id)
alone <- coxph(Surv(entry, time, y) ~ eta, d)
curve <- function(fit, i) {
  summary(survfit(fit, people[i, ], start.time = people$entry[i] + 1e-9, se.fit = FALSE, stype = 2),
          times = people$entry[i] + horizon)
}
d$span <- d$time - d$entry
results <- list(
  competing = sapply(1:12, function(i) curve(both, i)$pstate[2]),
  alone = sapply(1:12, function(i) 1 - curve(alone, i)$surv),
  observed = summary(survfit(Surv(span, factor(status)) ~ 1, d), times = horizon)$pstate[2],
  weights = unname(rttright(Surv(span, status > 0) ~ 1, d, times = horizon, renorm = FALSE)),
  trend = summary(coxph(Surv(entry, time, y) ~ c, d))$sctest[["pvalue"]],
  concordance = concordance(alone)$concordance
)
numbers <- function(x) paste0("[", paste(sprintf("%.12g", x), collapse = ", "), "]")
writeLines(c("{", paste0('"', names(results), '": ', sapply(results, numbers), collapse = ",\n"), "}"),
           "absolute_risk.json")
