# Writes described.json: weighted descriptions of survival.csv under a design. Run it in this folder.
suppressMessages(library(survey))
d <- read.csv("survival.csv")
d <- transform(d, id = seq_len(nrow(d)), followed = (time - entry) / 12)
design <- svydesign(~set, strata = ~site, weights = ~w, nest = TRUE, data = d)
cases <- subset(design, y == 1)
share <- svyciprop(~y, design, method = "beta")
rate <- svyratio(~y, ~followed, subset(design, b == 1))
curve <- function(...) {
  fit <- survfit(Surv(entry, time, factor(status)) ~ 1, d, id = id, weights = w, robust = TRUE, ...)
  with(summary(fit, times = c(5, 10, 15)), list(risk = pstate[, 2], error = std.err[, 2]))
}
clustered <- survfit(Surv(entry, time, factor(status)) ~ 1, d, id = id, weights = w, cluster = set)
results <- list(
  quartiles = coef(svyquantile(~a, cases, 1:3 / 4, ci = FALSE)), mean = coef(svymean(~a, cases)),
  sd = sqrt(coef(svyvar(~a, cases))), exposed = coef(svymean(~b, cases)),
  prevalence = c(share, confint(share)), design_effect = deff(svymean(~y, design, deff = "replace")),
  mean_limits = confint(svymean(~a, design), df = degf(design)), df = degf(design),
  rate = c(coef(rate), SE(rate), degf(subset(design, b == 1))), weighted = curve(),
  clustered = summary(clustered, times = c(5, 10, 15))$std.err[, 2]
)
json <- function(v) {
  if (!is.list(v)) return(sprintf("[%s]", paste(sprintf("%.12g", v), collapse = ", ")))
  sprintf("{\n%s\n}", paste0('"', names(v), '": ', sapply(v, json), collapse = ",\n"))
}
writeLines(json(results), "described.json")
