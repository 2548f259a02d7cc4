# Writes the R files in this folder. All values are invented.
library(haven)
n <- 120
i <- seq_len(n)
cohort <- data.frame(
  age = 30L + (i * 7L) %% 50L,
  bmi = ifelse(i %in% c(3, 8), NA, 20 + (i * 13) %% 97 / 10),
  sex = factor(c("male", "female", "female")[i %% 3 + 1], c("male", "female")),
  town = c("Genève", "Bern, city", NA, "Zürich", "Zürich")[i %% 5 + 1],
  treated = c(TRUE, FALSE, FALSE, TRUE, FALSE, FALSE, NA)[i %% 7 + 1],
  cancer = factor(as.integer(i %% 4 == 0))
)
write.csv(cohort, "cohort.csv", row.names = FALSE)
write.table(cohort, "spaces.txt")
write.table(cohort, "tabs.txt", sep = "\t", quote = FALSE)
saveRDS(cohort, "cohort.rds")
saveRDS(tibble::as_tibble(cohort), "tibble.rds", compress = "xz")
save(cohort, n, file = "cohort.rda", compress = "bzip2", version = 2)
half <- cohort[1:60, ]
model <- lm(bmi ~ age, half)
save(cohort, half, model, file = "several.RData")

rich <- tibble::as_tibble(cohort)
rich$pain <- ordered(c("none", "mild", "bad")[i %/% 2 %% 3 + 1], c("none", "mild", "bad"))
rich$smokes <- labelled_spss(c(1, 2, 2, 9, 98)[i %/% 3 %% 5 + 1], c(yes = 1, no = 2, refused = 9),
  na_values = 9, na_range = c(90, 99), label = "Smokes now")
rich$seen <- as.Date("2020-02-28") + c(0, NA, i[-(1:2)])
rich$woke <- as.POSIXct("2020-06-01 00:30", tz = "Europe/Zurich") + 3600 * (i - 1)
rich$slept <- hms::hms(hours = 26 + i %% 3)
rich$stay <- as.difftime(i %% 17, units = "weeks")
rich$large <- bit64::as.integer64("9007199254740992") + i
rich$scaled <- scale(rich$age)
rich$pair <- cbind(low = i %% 11, high = i %% 13)
rich$visits <- as.list(i)
saveRDS(rich, "rich.rds")
