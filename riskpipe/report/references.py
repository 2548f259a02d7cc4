"""The literature, by the words that cite it."""

REFERENCES = {
    "Aalen and Johansen 1978": "Aalen OO, Johansen S. An empirical transition matrix for non-homogeneous "
    "Markov chains based on censored observations. Scand J Stat 1978;5:141–150.",
    "Austin 2009": "Austin PC. Balance diagnostics for comparing the distribution of baseline covariates "
    "between treatment groups in propensity-score matched samples. Stat Med 2009;28:3083–3107.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a "
    "practical and powerful approach to multiple testing. J R Stat Soc B 1995;57:289–300.",
    "Benjamini and Yekutieli 2005": "Benjamini Y, Yekutieli D. False discovery rate-adjusted multiple "
    "confidence intervals for selected parameters. J Am Stat Assoc 2005;100:71–81.",
    "Breiman 2001": "Breiman L. Random forests. Mach Learn 2001;45:5–32.",
    "Chen and Guestrin 2016": "Chen T, Guestrin C. XGBoost: a scalable tree boosting system. Proc 22nd ACM "
    "SIGKDD Int Conf Knowl Discov Data Min 2016:785–794.",
    "Cochran 1954": "Cochran WG. The combination of estimates from different experiments. "
    "Biometrics 1954;10:101–129.",
    "Cox 1972": "Cox DR. Regression models and life-tables. J R Stat Soc B 1972;34:187–220.",
    "Dahia et al. 2025": "Dahia, Konduru, Barreto. Preprint, 2025. doi:10.21203/rs.3.rs-7741957/v1.",
    "Efron 1977": "Efron B. The efficiency of Cox's likelihood function for censored data. J Am Stat Assoc "
    "1977;72:557–565.",
    "Fan 2001": "Fan J, Li R. Variable selection via nonconcave penalized likelihood and its oracle "
    "properties. J Am Stat Assoc 2001;96:1348–1360.",
    "Firth 1993": "Firth D. Bias reduction of maximum likelihood estimates. Biometrika 1993;80:27–38.",
    "Friedman 2010": "Friedman J, Hastie T, Tibshirani R. Regularization paths for generalized linear models "
    "via coordinate descent. J Stat Softw 2010;33(1):1–22.",
    "Genovese et al. 2006": "Genovese CR, Roeder K, Wasserman L. False discovery control with p-value "
    "weighting. Biometrika 2006;93:509–524.",
    "Geurts et al. 2006": "Geurts P, Ernst D, Wehenkel L. Extremely randomized trees. Mach Learn "
    "2006;63:3–42.",
    "Ghosh et al. 2008": "Ghosh A, Zou F, Wright FA. Estimating odds ratios in genome scans: an approximate "
    "conditional likelihood approach. Am J Hum Genet 2008;82:1064–1074.",
    "Grambsch and Therneau 1994": "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics "
    "based on weighted residuals. Biometrika 1994;81:515–526.",
    "Heinze and Puhr 2010": "Heinze G, Puhr R. Bias-reduced and separation-proof conditional logistic "
    "regression with small or sparse data sets. Stat Med 2010;29:770–777.",
    "Heinze and Schemper 2001": "Heinze G, Schemper M. A solution to the problem of monotone likelihood in "
    "Cox regression. Biometrics 2001;57:114–119.",
    "Heinze and Schemper 2002": "Heinze G, Schemper M. A solution to the problem of separation in logistic "
    "regression. Stat Med 2002;21:2409–2419.",
    "Korn and Graubard 1998": "Korn EL, Graubard BI. Confidence intervals for proportions with small "
    "expected number of positive counts estimated from survey data. Surv Methodol 1998;24:193–201.",
    "Kuncheva 2007": "Kuncheva LI. A stability index for feature selection. Proc 25th IASTED International "
    "Multi-Conference: Artificial Intelligence and Applications 2007:390–395.",
    "Kursa 2010": "Kursa MB, Rudnicki WR. Feature selection with the Boruta package. J Stat Softw "
    "2010;36(11):1–13.",
    "Peng 2005": "Peng H, Long F, Ding C. Feature selection based on mutual information: criteria of "
    "max-dependency, max-relevance, and min-redundancy. IEEE Trans Pattern Anal Mach Intell "
    "2005;27:1226–1238.",
    "Liu and Xie 2020": "Liu Y, Xie J. Cauchy combination test: a powerful test with analytic p-value "
    "calculation under arbitrary dependency structures. J Am Stat Assoc 2020;115:393–402.",
    "Puhr et al. 2017": "Puhr R, Heinze G, Nold M, Lusa L, Geroldinger A. Firth's logistic regression with "
    "rare events: accurate effect estimates and predictions? Stat Med 2017;36:2302–2317.",
    "Rao and Scott 1984": "Rao JNK, Scott AJ. On chi-squared tests for multiway contingency tables with cell "
    "proportions estimated from survey data. Ann Stat 1984;12:46–60.",
    "Tibshirani 1996": "Tibshirani R. Regression shrinkage and selection via the lasso. J R Stat Soc B "
    "1996;58:267–288.",
    "VanderWeele and Ding 2017": "VanderWeele TJ, Ding P. Sensitivity analysis in observational research: "
    "introducing the E-value. Ann Intern Med 2017;167:268–274.",
    "von Elm et al. 2007": "von Elm E, Altman DG, Egger M, Pocock SJ, Gøtzsche PC, Vandenbroucke JP. The "
    "Strengthening the Reporting of Observational Studies in Epidemiology (STROBE) statement: guidelines "
    "for reporting observational studies. Lancet 2007;370:1453–1457.",
    "White et al. 2011": "White IR, Royston P, Wood AM. Multiple imputation using chained equations: issues "
    "and guidance for practice. Stat Med 2011;30:377–399.",
    "Zhong and Prentice 2008": "Zhong H, Prentice RL. Bias-reduced estimators and confidence intervals for "
    "odds ratios in genome-wide association studies. Biostatistics 2008;9:621–634.",
}
# For a report of hazard ratios, where these titles would suggest another effect.
UNTITLED = {
    "Ghosh et al. 2008": "Ghosh A, Zou F, Wright FA. Am J Hum Genet 2008;82:1064–1074.",
    "Zhong and Prentice 2008": "Zhong H, Prentice RL. Biostatistics 2008;9:621–634.",
}
