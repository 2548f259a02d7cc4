# Writes follow_up.json: rates, curves and estimates in parts of follow-up, from survival.csv. Run it in this folder.
library(survival)
d <- read.csv("survival.csv")
d$id <- seq_len(nrow(d))
rate <- function(p) with(poisson.test(sum(p$y), sum(p$time - p$entry) / 12), c(estimate, conf.int))  # from months
curve <- function(p, start, at) {
  p <- transform(p[p$time > start, ], entry = pmax(entry, start))
  fit <- summary(survfit(Surv(entry, time, factor(status)) ~ 1, p, id = id), times = at)
  list(risk = fit$pstate[, 2], error = fit$std.err[, 2])
}
cox <- function(p) coxph(Surv(entry, time, y) ~ a + b, p, control = coxph.control(eps = 1e-11), model = TRUE)
pieces <- survSplit(Surv(entry, time, y) ~ ., d, cut = 8, episode = "period")
results <- list(
  everyone = rate(d), exposed = rate(d[d$b == 1, ]),
  curve = curve(d[d$b == 1, ], 1, c(5, 10, 15)),
  zph = cox.zph(cox(d))$table[1:2, "p"],
  early = coef(cox(pieces[pieces$period == 1, ])), late = coef(cox(pieces[pieces$period == 2, ])),
  lagged = coef(cox(transform(d[d$time - d$entry > 2, ], entry = entry + 2)))
)
json <- function(v) {
  if (!is.list(v)) return(sprintf("[%s]", paste(sprintf("%.12g", v), collapse = ", ")))
  sprintf("{\n%s\n}", paste0('"', names(v), '": ', sapply(v, json), collapse = ",\n"))
}
writeLines(json(results), "follow_up.json")
